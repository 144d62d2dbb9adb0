"""How a command ends when it cannot finish."""

from collections.abc import Iterator
from contextlib import contextmanager

from carve.errors import CarveError, Refused, first_line
from carve.gate.result import Verdict
from carve.results import Result
lazy from carve.engine.hardware import out_of_memory


def refused(refusal: Refused, claim: str) -> Result:
    return Result(Verdict("refused", str(refusal), claim))


@contextmanager
def explaining() -> Iterator[None]:
    """Name the machine's own failures as plainly as bad input."""
    try:
        yield
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        raise CarveError(f"{place}{error.strerror or error}. No adapter was written.") from error
    except FloatingPointError as error:
        raise CarveError(f"{error} If the model runs in float16, try --dtype float32.") from error
    except (RuntimeError, MemoryError) as error:
        if not out_of_memory(error):
            raise
        raise CarveError(f"Out of memory, at the smallest batch: {first_line(error)}") from error
