"""Progress for long work, on standard error."""

import logging
import sys
import time
from collections.abc import Iterator, Sequence

from tqdm import tqdm

QUIET_SECONDS = 20

log = logging.getLogger("carve")


def track[Item](items: Sequence[Item], what: str) -> Iterator[Item]:
    """A bar with the time left on a terminal. Elsewhere, a line in the log now and then."""
    if sys.stderr.isatty():
        yield from tqdm(items, desc=what, leave=False, delay=0.5)
        return
    began = told = time.monotonic()
    for done, item in enumerate(items):
        if done and (now := time.monotonic()) - told > QUIET_SECONDS:
            left, told = tqdm.format_interval((now - began) * (len(items) / done - 1)), now
            log.info("  %s: %d of %d, %s left", what, done, len(items), left)
        yield item


class _AboveBars(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tqdm.write(self.format(record), file=sys.stderr)


def show_steps() -> None:
    if not log.handlers:
        log.addHandler(_AboveBars())
    log.setLevel(logging.INFO)
    log.propagate = False
