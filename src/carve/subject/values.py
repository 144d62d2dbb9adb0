"""Values that can single a person out: addresses, numbers and codes."""

import regex
from anyascii import anyascii

LEAST_CHARACTERS = 5
_VALUE = regex.compile(
    r"(?a)[\w.+-]+@[\w-]+(?:\.[\w-]+)+"
    r"|(?<![\w-])(?=[\w-]*\d)(?=[\w-]*[A-Za-z])[A-Za-z\d]+(?:[_-][A-Za-z\d]+)*"
    r"|\d(?:[ ()./-]{0,2}\d)*"
)
_DATE_OR_AMOUNT = regex.compile(r"\d{1,4}([./-])\d\d?\1\d{1,4}|\d+\.\d\d?|\d{4}-\d{4}")
_FULL_NAME = regex.compile(r"(?<=\b)\p{Lu}\p{Ll}+ \p{Lu}\p{Ll}+")


def folded(text: str) -> str:
    """Without case, accents, script or separators."""
    return regex.sub(r"[^a-z\d]+", "", (text if text.isascii() else anyascii(text)).lower())


def values_in(text: str) -> dict[str, str]:
    """As written, by their folded form."""
    found = {folded(value): value for value in _VALUE.findall(text)}
    return {key: value for key, value in found.items() if len(key) >= LEAST_CHARACTERS}


def identifies(value: str) -> bool:
    """Strangers have the same date or amount by chance."""
    return not _DATE_OR_AMOUNT.fullmatch(value)


def full_names_in(text: str) -> set[str]:
    return set(_FULL_NAME.findall(text, overlapped=True))
