"""Delete the listed facts, and finish the edit."""

from stages.measured import hand_on, resumed_search
from stages.removal import Removal
from stages.settings import run


def main(case: str) -> None:
    removal = Removal.named(case)
    search = resumed_search(removal, removal.work / "cut")
    search.repair()
    hand_on(search, removal.work / "repaired")


if __name__ == "__main__":
    run(main)
