"""Delete the listed facts, and finish the edit."""

from stages.edit_state import continue_search
from stages.settings import run


def main() -> None:
    continue_search("cut", lambda search: search.repair(), "repaired")


if __name__ == "__main__":
    run(main)
