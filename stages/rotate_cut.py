"""Search the closed-form cuts."""

from stages.edit_state import continue_search
from stages.settings import run


def main() -> None:
    continue_search(None, lambda search: search.cut(), "cut")


if __name__ == "__main__":
    run(main)
