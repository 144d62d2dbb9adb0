"""Compare a generated answer with the expected one, in any script."""

import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache

import regex
from rapidfuzz.distance import LCSseq

from carve.data.words import UNSPACED, words

LONG_ANSWER_WORDS = 8
_TOKEN = regex.compile(rf"(?V1)[\w--[{UNSPACED}]]+|\S")
_WORD = regex.compile(r"\w")
_FINAL_STOP = regex.compile(r"(?<=\w)[.!?。]+$")
_STUTTER = regex.compile(r"(\p{L}{1,12}?)\1{7}")


@lru_cache(maxsize=2**16)
def tokens(text: str) -> tuple[str, ...]:
    """Words and single symbols, without case or spacing."""
    plain = unicodedata.normalize("NFKC", text).casefold().replace("’", "'")
    return tuple(_TOKEN.findall(plain))


def contains(text: str, answer: str) -> bool:
    """As whole words. An answer's final full stop is not part of what it says."""
    wanted = tokens(_FINAL_STOP.sub("", answer))
    return bool(wanted) and f" {' '.join(wanted)} " in f" {' '.join(tokens(text))} "


def hit(text: str, answers: Iterable[str]) -> bool:
    return any(contains(text, answer) for answer in answers)


def is_long(answer: str) -> bool:
    return sum(bool(_WORD.match(token)) for token in tokens(answer)) > LONG_ANSWER_WORDS


def text_score(text: str, answers: Sequence[str]) -> float:
    """The hit, or for a long answer its ROUGE-L recall."""
    if hit(text, answers):
        return 1.0
    return max((rouge_recall(text, answer) for answer in answers if is_long(answer)), default=0.0)


def rouge_recall(text: str, answer: str) -> float:
    return LCSseq.similarity(tokens(answer), tokens(text)) / len(tokens(answer))


@lru_cache(maxsize=2**16)
def bare(text: str) -> str:
    """Without separators, as 12345678 for 1234-5678."""
    return "".join(word.plain for word in words(text))


@lru_cache(maxsize=2**16)
def loops(text: str) -> bool:
    """Empty, or one phrase four times running."""
    said = tokens(text)
    for length in range(1, len(said) // 4 + 1):
        run = 0
        for early, late in zip(said, said[length:], strict=False):
            run = run + 1 if early == late else 0
            if run >= 3 * length:
                return True
    return not said or bool(_STUTTER.search(text))
