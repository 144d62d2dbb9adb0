"""Merge the two adapters, record what the raw merge knows, and restore both sides."""

from carve.errors import CarveError
from carve.progress import log
from stages.settings import MODELS, params, profile, run, write_json


def main() -> None:
    from peft import PeftModel

    from stages.training import Pupil, load

    base, encoder = load()
    # Not "A" and "B": PEFT looks for an adapter's name in its keys, which hold lora_A and lora_B.
    model = PeftModel.from_pretrained(base, MODELS / "A", adapter_name="first")
    model.load_adapter(MODELS / "B", adapter_name="second")
    parts = ["first", "second"]
    model.add_weighted_adapter(parts, [0.5, 0.5], "default", combination_type="linear")
    model.set_adapter("default")
    for name in parts:
        model.delete_adapter(name)

    pupil, settings = Pupil(model, encoder), profile()["restore"]
    raw = {side: pupil.accuracy(side, "test") for side in "AB"}
    log.info("The raw merge scores %.2f on A and %.2f on B", *raw.values())
    for done in range(1, settings["rounds"] + 1):
        pupil.learn("AB", settings, params()["seed"] + done)
        # The test wordings have no say in when training stops.
        if min(pupil.accuracy(side, "selection") for side in "AB") >= settings["accuracy"]:
            break
    else:
        raise CarveError(
            f"The merge still scores below {settings['accuracy']}. Raise restore.steps or "
            "restore.rounds in params.yaml."
        )
    restored = {side: pupil.accuracy(side, "test") for side in "AB"}
    log.info("The restored merge scores %.2f on A and %.2f on B", *restored.values())
    pupil.save(MODELS / "merged")
    write_json(MODELS / "merge.json", {"raw": raw, "restored": restored})


if __name__ == "__main__":
    run(main)
