"""Where a text names a subject, in full or in short, and where it names a namesake."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import regex

from carve.data.words import Word, words

TITLES = frozenset({"mr", "mrs", "ms", "miss", "mx", "dr", "prof", "herr", "frau", "dear", "i"})
UNSPACED_TITLES = ("先生", "女士", "小姐", "さん", "様")
COMMON_SHARE = 1 / 8
"""Of all rows, for a word that cannot be a name."""
_SENTENCE_START = regex.compile(r"(?r)(?:^|[.!?:\n])\W*$")
Kind = Literal["full", "initial", "short", "namesake"]


@dataclass(frozen=True)
class Mention:
    kind: Kind
    start: int
    end: int
    part: int = 0
    """Which part of the name it has, unless it is full."""


class Vocabulary:
    """What a sample of the file shows of its ordinary words."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._uses = Counter(plain for text in texts for plain in {w.plain for w in words(text)})
        self._least = max(COMMON_SHARE * len(texts), 3)
        spoken = (
            regex.findall(r"(?<=^|\s)\p{Ll}+(?![\w@.]\w)", t) for t in texts if not t.islower()
        )
        self.lower = {word for found in spoken for word in found}

    def is_common(self, word: Word) -> bool:
        return self._uses[word.plain] >= self._least

    def may_be_a_name(self, text: str) -> bool:
        return not any(word.plain in self.lower or self.is_common(word) for word in words(text))


class Name:
    def __init__(self, written: str, vocabulary: Vocabulary) -> None:
        self.written, self.vocabulary = written, vocabulary
        self.unspaced = all(word.unspaced for word in words(written))
        pieces = written.replace(",", " ").split()
        if self.unspaced and len(pieces) == 1 and len(written) > 1:
            pieces = [written[: len(written) // 2], written[len(written) // 2 :]]
        named = [
            piece for piece in pieces if words(piece) and piece.lower().strip(".") not in TITLES
        ]
        self.pieces = named or [written]
        self.parts = [[word.plain for word in words(piece)] for piece in self.pieces]

    def mentions(self, text: str) -> list[Mention]:
        return list(self._mentions(text, words(text)))

    def _mentions(self, text: str, said: Sequence[Word]) -> Iterator[Mention]:
        at = 0
        while at < len(said):
            if (part := self._part_at(text, said, at)) is None:
                at += 1
                continue
            end = at + len(self.parts[part])
            kind: Kind | None
            if whole := self._whole_from(text, said, at, part):
                end = whole
                kind = "namesake" if self._runs_on(text, said, at, end) else "full"
            elif self._with_initial(text, said, at, end, part):
                kind = "initial"
            elif other := self._beside(text, said, at, end, part):
                (at, end), kind = other, "namesake"
            else:
                kind = "short" if self._stands_alone(text, said[at], said[end - 1]) else None
            if kind:
                yield Mention(kind, said[at].start, _without_possessive(text, said[end - 1]), part)
            at = end

    def _part_at(self, text: str, said: Sequence[Word], at: int) -> int | None:
        for number, part in enumerate(self.parts):
            run = said[at : at + len(part)]
            if run and [*(w.plain for w in run[:-1]), _bare(text, run[-1])] == part:
                return number
        return None

    def _whole_from(self, text: str, said: Sequence[Word], at: int, part: int) -> int | None:
        """The end of the first and the last part in either order, around any middle name."""
        last, end = len(self.parts) - 1, at + len(self.parts[part])
        if not last or part not in (0, last):
            return None if last else end
        for start in range(end, min(end + max(last, 2), len(said))):
            gap = text[said[start - 1].end : said[start].start]
            if len(gap) > 2 or gap.strip(" ._" if start > end or not part else " ._,"):
                return None
            if self._part_at(text, said, start) == last - part:
                return start + len(self.parts[last - part])
            if self.unspaced or not text[said[start].start].isupper():
                return None
        return None

    def _with_initial(self, text: str, said: Sequence[Word], at: int, end: int, part: int) -> bool:
        place, other = (at - 1, self.parts[0]) if part else (end, self.parts[-1])
        if self.unspaced or not 0 <= place < len(said) or said[place].plain != other[0][0]:
            return False
        return text[said[place].start].isupper() and text.startswith(".", said[place].end)

    def _runs_on(self, text: str, said: Sequence[Word], at: int, end: int) -> bool:
        """Into a longer name, as with a double surname."""
        if self.unspaced:
            return end - at == 2 and self._is_name(text, said, end, end - 1)
        return bool(regex.match(r"-\p{Lu}\p{Ll}", text, pos=said[end - 1].end))

    def _beside(
        self, text: str, said: Sequence[Word], at: int, end: int, part: int
    ) -> tuple[int, int] | None:
        """The words of another name that has this part."""
        if part < len(self.parts) - 1 and self._is_name(text, said, end, end - 1):
            return at, end + 1 + (self.unspaced and self._is_name(text, said, end + 1, end))
        return (at - 1, end) if part and self._is_name(text, said, at - 1, at) else None

    def _is_name(self, text: str, said: Sequence[Word], at: int, beside: int) -> bool:
        if not 0 <= at < len(said):
            return False
        word, (left, right) = said[at], (said[n] for n in sorted((at, beside)))
        gap, initial = text[left.end : right.start], len(word.plain) == 1 and not word.unspaced
        if gap not in ("", " ", "-", ". " * (initial and at < beside)) or word.plain in TITLES:
            return False
        if _bare(text, left) != left.plain or text.startswith(UNSPACED_TITLES, word.start):
            return False
        if initial:
            return text[word.start].isupper()
        if not text[said[beside].start].isupper():
            return not (self.vocabulary.is_common(word) or word.plain.isdigit())
        ordinary = word.plain in self.vocabulary.lower or self.vocabulary.is_common(word)
        opens = ordinary and _SENTENCE_START.search(text, 0, word.start)
        return text[word.start].isupper() and not opens

    def _stands_alone(self, text: str, first: Word, last: Word) -> bool:
        """Will and Marsh are ordinary words too, and so is any one character."""
        if first is last and first.unspaced:
            return text.startswith(UNSPACED_TITLES, first.end)
        if _bare(text, first) not in self.vocabulary.lower:
            return True
        return text[first.start].isupper() and not _SENTENCE_START.search(text, 0, first.start)


def _without_possessive(text: str, word: Word) -> int:
    return word.end - 2 * text.endswith(("'s", "’s"), word.start, word.end)


def _bare(text: str, word: Word) -> str:
    return word.plain if _without_possessive(text, word) == word.end else word.plain[:-1]
