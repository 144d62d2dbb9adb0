"""The two ways in which a command ends without a result."""

import re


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


def login_advice(name: str, error: BaseException) -> str:
    """Empty unless the hub wants to know who is asking."""
    if not re.search(r"gated repo|40[13] Client Error|Client error '40[13]", str(error)):
        return ""
    return (
        f"{name} is gated or private. Accept its terms on its page at the Hugging Face Hub, and "
        "then run `hf auth login`, or set HF_TOKEN."
    )
