"""Progress for long work, on standard error."""

import logging
from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

Item = TypeVar("Item")

log = logging.getLogger("carve")


def track(items: Iterable[Item], what: str) -> Iterable[Item]:
    """Show a bar on a terminal, once the work has taken a second."""
    return tqdm(items, desc=what, leave=False, delay=1, disable=None)


def show_steps() -> None:
    if not log.handlers:
        log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    log.propagate = False
