"""Train one side's adapter. It is also the reference for removing the other side."""

import argparse

from stages.settings import run
from stages.study import Study
lazy from stages.training import Trainer


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("side", choices="AB")
    side, study = parser.parse_known_args()[0].side, Study.from_command_line()

    seed = 2 * study.seed + "AB".index(side)
    trainer = Trainer.untaught(study, seed)
    trainer.learn(side, study.settings["train"], seed)
    trainer.save(study.models / side)


if __name__ == "__main__":
    run(main)
