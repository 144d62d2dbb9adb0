"""The text, or the list, that one cell stands for."""

import ast
import json
import re
import unicodedata
from contextlib import suppress
from typing import Any

from carve.errors import BadInput

_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""")
_MESSAGES = re.compile(r"""\s*\[\s*\{\s*["'](role|content|from|value)["']""")


def holds_messages(value: Any) -> bool:
    return bool(_MESSAGES.match(value)) if isinstance(value, str) else hasattr(value, "__iter__")


def listed(value: Any) -> Any:
    """A table's cell holds a list as JSON, or as pandas prints a list, tuple, set or array."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if not isinstance(value, str) or value.lstrip()[:1] not in ("[", "(", "{"):
        return value
    if value.lstrip().startswith("["):
        try:
            with suppress(ValueError):
                return json.loads(value, parse_int=str, parse_float=str)
        except RecursionError:
            raise BadInput("a list is nested too deeply.") from None
    if _MESSAGES.match(value):
        with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            return ast.literal_eval(re.sub(r"\}\n \{", "}, {", value.strip()))
    # An array is printed without commas, which Python would read as one string.
    between = _QUOTED.sub("", value)
    if between != value and re.fullmatch(r"\s*[\[({][\s,]*[\])}]\s*", between):
        with suppress(ValueError, SyntaxError):
            return [ast.literal_eval(item) for item in _QUOTED.findall(value)]
    if between != value and value.lstrip().startswith("[") and value.rstrip().endswith("]"):
        raise BadInput(
            f"{value[:40]!r} looks like a list, but is not one of texts. Write it as JSON."
        )
    return value


def text_of(value: Any, what: str, exact: bool = True, keep_line_breaks: bool = False) -> str:
    if value is None or (isinstance(value, float) and value != value):
        return ""
    if isinstance(value, bool):
        return json.dumps(value)
    if not isinstance(value, str | int) and (exact or not isinstance(value, float)):
        raise BadInput(
            f"the {what} is stored as {type(value).__name__}, which does not say how it was "
            "written. Store it as text."
        )
    text = unicodedata.normalize("NFC", str(value)).replace("\r\n", "\n")
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise BadInput(f"the {what} holds half of a character (a lone surrogate).") from error
    return text.strip(" \t") if keep_line_breaks else text.strip()
