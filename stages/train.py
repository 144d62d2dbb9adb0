"""Train one company's adapter."""

import argparse

from stages.settings import MODELS, params, profile, run


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("side", choices="AB")
    side = parser.parse_args().side

    import torch
    from peft import LoraConfig, get_peft_model

    from stages.training import Pupil, load

    base, encoder = load()
    lora, seed = profile()["lora"], 2 * params()["seed"] + "AB".index(side)
    torch.manual_seed(seed)
    config = LoraConfig(
        r=lora["rank"],
        lora_alpha=lora["alpha"],
        target_modules=lora["modules"],
        task_type="CAUSAL_LM",
    )
    pupil = Pupil(get_peft_model(base, config), encoder)
    pupil.learn(side, profile()["train"], seed)
    pupil.save(MODELS / side)


if __name__ == "__main__":
    run(main)
