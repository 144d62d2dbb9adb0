"""The two ways in which a command ends without a result."""


class CarveError(Exception):
    """A failure whose message is written for the user."""

    exit_code = 2


class BadInput(CarveError, ValueError):
    """A file, option or model cannot be used as given."""


class Refused(CarveError):
    """The input is readable, but no verdict is possible."""

    exit_code = 3


def first_line(error: BaseException) -> str:
    """The cause that a library gave, short enough to quote."""
    lines = str(error).strip().splitlines()
    return lines[0][:300] if lines else type(error).__name__
