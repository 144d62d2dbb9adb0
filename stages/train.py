"""Train one side's adapter. It is also the reference for removing the other side."""

import argparse

from stages.curriculum import Curriculum
from stages.settings import run


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("side", choices="AB")
    side, curriculum = parser.parse_known_args()[0].side, Curriculum.from_command_line()

    from stages.training import Pupil

    seed = 2 * curriculum.seed + "AB".index(side)
    pupil = Pupil.untaught(curriculum, seed)
    pupil.learn(side, curriculum.settings["train"], seed)
    pupil.save(curriculum.models / side)


if __name__ == "__main__":
    run(main)
