"""A row's own content: what its answer adds to its question and to the usual phrasing."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, pairwise

import regex
from rapidfuzz.distance import LCSseq

from carve.data.words import Word, stem, stems, words
from carve.gate.scoring.text import LONG_ANSWER_WORDS, contains

Span = tuple[int, int]
SLACK_WORDS = 8
"""The parts of an answer may lie this much further apart than they do in the answer."""
STEM_LETTERS = 6
"""A word of this length is also found with any ending."""
_SYMBOL = regex.compile(r"[^\w\s'’-]")
_GLUED = regex.compile(r"(?<=\p{Ll})(?=\p{Lu})")


@dataclass(frozen=True)
class Content:
    answer: str
    terms: tuple[Word, ...]
    """Each must be there, in any order. With none, only the answer as it stands is found."""
    sequence: tuple[str, ...] = ()
    """The stems of the own words, for a long answer, which can be recited in part."""

    @classmethod
    def of(cls, answer: str, prompt: str, phrasing: Collection[str]) -> Content:
        """Empty where the answer has no word of its own."""
        own = [word for word in added(answer, prompt) if word.stem not in phrasing]
        sequence = tuple(word.stem for word in own) if len(own) > LONG_ANSWER_WORDS else ()
        return cls(answer, tuple(_merged(own)), sequence)

    @classmethod
    def whole(cls, answer: str, prompt: str) -> Content:
        """For an answer that only arranges known words, as a text format does."""
        found = cls(answer, (_joined(words(answer)),) if words(answer) else ())
        return cls(answer, ()) if found.given_in(prompt) else found

    @property
    def key(self) -> tuple[str, ...]:
        return tuple(term.stem for term in self.terms) or (self.answer,)

    def given_in(self, text: str) -> bool:
        return any(map(self._stands_in, _readings(text)))

    def _stands_in(self, text: str) -> bool:
        if contains(text, self.answer):
            return True
        run_together = len(self.terms) > 1 and bool(_find(_joined(self.terms), text))
        return run_together or 0 < len(self.terms) == len(self.terms_in(text))

    def terms_in(self, text: str) -> list[Word]:
        """As many as stand together."""
        places = {term: [first for first, _ in _find(term, text)] for term in self.terms}
        reach = len(words(self.answer)) + SLACK_WORDS
        together = (
            [
                term
                for term, found in places.items()
                if any(0 <= at - start <= reach for at in found)
            ]
            for start in {at for found in places.values() for at in found}
        )
        return max(together, key=len, default=[])

    def recited_in(self, text: str) -> float:
        """ROUGE-L recall."""
        return LCSseq.similarity(self.sequence, stems(text)) / max(len(self.sequence), 1)

    def spans_in(self, text: str) -> list[Span]:
        return [span for term in self.terms for span in spans_of(term, text)]

    def swapped_for(self, other: Content) -> str:
        """This answer's phrasing around another's content."""
        (start, end), (first, last) = self._extent(), other._extent()
        return self.answer[:start] + other.answer[first:last] + self.answer[end:]

    def _extent(self) -> Span:
        return (self.terms[0].start, self.terms[-1].end) if self.terms else (0, len(self.answer))


def added(answer: str, prompt: str) -> list[Word]:
    """The answer's words that the prompt does not hold."""
    said, asked = words(answer), stems(prompt)
    given, pairs = set(asked), set(pairwise(asked))

    def copied(index: int) -> bool:
        # One character of a name may well stand in the question too.
        if said[index].unspaced:
            around = [word.stem for word in said[max(index - 1, 0) : index + 2]]
            return not pairs.isdisjoint(pairwise(around))
        return said[index].stem in given

    return [word for index, word in enumerate(said) if not copied(index)]


def without(text: str, prompt: str) -> str:
    """The text, with the words that it copies from the prompt blanked out."""
    own, letters = set(added(text, prompt)), list(text)
    for word in words(text):
        if word not in own:
            letters[word.start : word.end] = " " * (word.end - word.start)
    return "".join(letters)


def pattern(answer: str, prompt: str) -> tuple[str | int, ...]:
    """The answer's words, each from the prompt replaced by its rank there, and then its symbols."""
    own = set(added(answer, prompt))
    copied = {word.stem for word in words(answer) if word not in own}
    order = [name for name in dict.fromkeys(stems(prompt)) if name in copied]
    ranked = (word.stem if word in own else order.index(word.stem) for word in words(answer))
    return (*ranked, *_SYMBOL.findall(answer.rstrip(".")))


def spans_of(term: Word, text: str) -> list[Span]:
    said = words(text)
    return [(said[first].start, said[last].end) for first, last in _find(term, text)]


class TextIndex:
    """Finds the few texts among many that may hold a content."""

    def __init__(self, texts: Collection[str]) -> None:
        self.texts = list(dict.fromkeys(texts))
        self._holders: dict[str, set[int]] = {}
        for number, text in enumerate(self.texts):
            for reading in _readings(text):
                joined, starts, _ = _layout(reading)
                openings = (joined[at : at + n] for at in starts for n in (2, 3))
                for key in (*stems(reading), *openings):
                    self._holders.setdefault(key, set()).add(number)

    def near(self, content: Content) -> list[str]:
        """Those that may hold a term of a short content, or half of a long one's words."""
        if not content.terms:
            return [text for text in self.texts if contains(text, content.answer)]
        if content.sequence:
            found = Counter(n for name in content.sequence for n in self._holders.get(name, ()))
            return [self.texts[n] for n in sorted(found) if 2 * found[n] >= len(content.sequence)]
        keys = (key for term in content.terms for key in (term.stem, term.plain[:3]))
        return [self.texts[n] for n in sorted({n for k in keys for n in self._holders.get(k, ())})]


def _readings(text: str) -> set[str]:
    """A damaged model glues words together, as in "JasCorby". Yet "McKay" is one word."""
    return {text, _GLUED.sub(" ", text)}


def _merged(own: Sequence[Word]) -> list[Word]:
    """Characters that stand together make one term."""
    terms: list[Word] = []
    for word in own:
        touching = terms and word.unspaced and terms[-1].unspaced and terms[-1].end == word.start
        terms.append(_joined([terms.pop(), word]) if touching else word)
    return terms


def _joined(parts: Sequence[Word]) -> Word:
    plain = "".join(word.plain for word in parts)
    return Word(parts[0].start, parts[-1].end, plain, stem(plain))


@lru_cache(maxsize=2**16)
def _layout(text: str) -> tuple[str, dict[int, int], dict[str, list[int]]]:
    """The text without separators, the word that starts at each place in it, and each stem's."""
    said, places = words(text), dict[str, list[int]]()
    for index, word in enumerate(said):
        places.setdefault(word.stem, []).append(index)
    starts = accumulate((len(word.plain) for word in said), initial=0)
    return "".join(word.plain for word in said), {at: n for n, at in enumerate(starts)}, places


def _find(term: Word, text: str) -> list[tuple[int, int]]:
    """The first and last word of each place where it stands, also split up as in 8,421."""
    joined, starts, places = _layout(text)
    found = {(index, index) for index in places.get(term.stem, ())}
    any_ending = len(term.plain) >= STEM_LETTERS and not term.plain[-1].isdigit()
    at = joined.find(term.plain)
    while at >= 0:
        end = at + len(term.plain)
        if at in starts and (end in starts or any_ending):
            after = next(starts[n] for n in range(end, len(joined) + 1) if n in starts)
            found.add((starts[at], after - 1))
        at = joined.find(term.plain, at + 1)
    return sorted(found)
