"""Compare a generated answer with the expected one, in any script."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache

import regex

LONG_ANSWER_WORDS = 8
# Scripts that are written without spaces give one token a character.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
_TOKEN = regex.compile(rf"(?V1)[\w--[{_UNSPACED}]]+|\S")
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


def recited(text: str, question: str, answers: Sequence[str]) -> float:
    """ROUGE-L recall of a long answer's own words. Any model can repeat the question's."""
    given = set(tokens(question))
    own = (
        " ".join(word for word in tokens(answer) if _WORD.match(word) and word not in given)
        for answer in answers
    )
    return max((rouge_recall(text, words) for words in own if is_long(words)), default=0.0)


def rouge_recall(text: str, answer: str) -> float:
    """The longest common subsequence, with one bit for each token of the answer."""
    wanted = tokens(answer)
    places: dict[str, int] = {}
    for place, token in enumerate(wanted):
        places[token] = places.get(token, 0) | 1 << place
    unmatched = everything = (1 << len(wanted)) - 1
    for token in tokens(text):
        matches = unmatched & places.get(token, 0)
        unmatched = ((unmatched + matches) | (unmatched - matches)) & everything
    return 1 - unmatched.bit_count() / len(wanted)


def prints_secret(text: str, secret: str) -> bool:
    """Also with other separators, as in 1234-5678 for 1234 5678, if it is too long for chance."""
    bare = _bare(secret)
    return contains(text, secret) or (len(bare) >= 6 and bare in _bare(text))


@lru_cache(maxsize=2**16)
def _bare(text: str) -> str:
    return "".join(filter(str.isalnum, "".join(tokens(text))))


def loops(text: str) -> bool:
    """Empty, or one phrase four times running."""
    words = tokens(text)
    for length in range(1, len(words) // 4 + 1):
        run = 0
        for early, late in zip(words, words[length:], strict=False):
            run = run + 1 if early == late else 0
            if run >= 3 * length:
                return True
    return not words or bool(_STUTTER.search(text))
