"""Search the closed-form cuts."""

from stages.measured import hand_on, resumed_search
from stages.removal import Removal
from stages.settings import run


def main(case: str) -> None:
    removal = Removal.named(case)
    search = resumed_search(removal)
    search.cut()
    hand_on(search, removal.work / "cut")


if __name__ == "__main__":
    run(main)
