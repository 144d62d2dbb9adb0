"""Train a new adapter: on one side, where it is the reference for the other, or on both."""

from stages.settings import run
from stages.study import Study
from stages.training import Trainer


def main(name: str, sides: str) -> None:
    study = Study(name)
    seed = 2 * study.seed + (sides == "B")
    trainer = Trainer.untaught(study, seed)
    trainer.learn(sides, study.settings["train"], seed)
    trainer.save(study.models / ("merged" if sides == "AB" else sides))


if __name__ == "__main__":
    run(main)
