"""The words of a text, in a form that ignores case, accents, script, separators and endings."""

import unicodedata
from functools import lru_cache
from typing import NamedTuple

import regex
from anyascii import anyascii

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
"""Scripts that are written without spaces. Each of their characters counts as a word."""
_LETTERS = rf"[[\p{{L}}\p{{M}}]--[{UNSPACED}]]+"
_WORD = regex.compile(
    rf"(?V1)(?P<number>\d+)(?:(?:st|nd|rd|th)\b)?|{_LETTERS}(?:['’]{_LETTERS})*"
    rf"|(?P<character>[[{UNSPACED}]&&\p{{L}}]\p{{M}}*)"
)
_ENDING = regex.compile(r"(?<=[a-z]{3})[eiys]+$|(?<=[a-z]{4})[aeiouys]+$")
_SPELT = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen seventeen eighteen nineteen twenty"""
_MONTHS = "january february march april may june july august september october november december"
NUMBERS = {name: str(value) for value, name in enumerate(_SPELT.split())}
MONTHS = {
    form: str(value) for value, name in enumerate(_MONTHS.split(), 1) for form in (name, name[:3])
}


class Word(NamedTuple):
    start: int
    end: int
    plain: str
    """In lower-case ASCII, but for the unspaced scripts, whose characters often sound alike."""
    stem: str
    """Without a plural or case ending; a number in digits, without leading zeros."""

    @property
    def unspaced(self) -> bool:
        return not self.plain.isascii()


@lru_cache(maxsize=2**16)
def words(text: str) -> tuple[Word, ...]:
    found = [(m.start(), m.end(), plain) for m in _WORD.finditer(text) if (plain := _plain(m))]
    numbers = {index for index, (*_, plain) in enumerate(found) if plain.isdigit()}
    return tuple(
        Word(start, end, plain, stem(plain, in_date=bool(numbers & {index - 1, index + 1})))
        for index, (start, end, plain) in enumerate(found)
    )


def stems(text: str) -> list[str]:
    return [word.stem for word in words(text)]


def stem(plain: str, in_date: bool = False) -> str:
    if plain.isdigit():
        return plain.lstrip("0") or "0"
    return (in_date and MONTHS.get(plain)) or NUMBERS.get(plain) or _ENDING.sub("", plain)


def _plain(match: regex.Match) -> str:
    if match["character"]:
        return unicodedata.normalize("NFKC", match[0])
    return "".join(filter(str.isalnum, anyascii(match["number"] or match[0]))).lower()
