"""What the retain rows show of answers in general: their phrasing, and their usual values."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from statistics import fmean

from rapidfuzz import fuzz, process

from carve.data.row import Probe
from carve.data.words import Word, stems
from carve.gate.scoring.content import Content, TextIndex, added, pattern, spans_of
from carve.gate.scoring.text import LONG_ANSWER_WORDS

NEAREST = 8
UNUSUAL_WORDS = 3
MOST_COMPARED = 2000
COMMON_SHARE = 0.02
"""Of all retain answers, for a word to be phrasing."""
LEAST_SHARE = 0.02
"""A value that any retain answer has is guessed at least this often."""


class Phrasing:
    def __init__(self, forget: Sequence[Probe], retain: Sequence[Probe]) -> None:
        rows = [probe for probe in retain if probe.answers]
        self._rows = rows[:: len(rows) // MOST_COMPARED + 1]
        self._questions = [probe.question for probe in self._rows]
        self.answers = TextIndex([answer for probe in rows for answer in probe.answers])
        self._uses = Counter(name for text in self.answers.texts for name in set(stems(text)))
        least = max(2, COMMON_SHARE * len(self.answers.texts))
        self._common = {s for s, n in self._uses.items() if n >= least and not s.isdigit()}
        # Forget answers may have a phrasing that no retain answer shows.
        own = {a: {w.stem for w in added(a, p.prompt)} for p in forget for a in p.answers}
        uses = Counter(name for names in own.values() for name in names)
        self._habits = {name for name, count in uses.items() if count >= max(3, len(own) / 2)}
        self._habits -= {name for probe in forget for s in probe.secrets for name in stems(s)}
        self.nearest = cache(self._nearest)

    def content(self, probe: Probe, answer: str) -> Content:
        near = {row.answers[0] for row in self.nearest(probe.question)}
        uses = Counter(name for text in near for name in set(stems(text)))
        new = {word.stem for word in added(answer, probe.prompt)}
        local = {name for name in new if uses[name] >= max(2, len(near) / 2)}
        shared = {name for name in new if name in self._common or name in self._habits} | local
        if shared == new:
            # A value that many rows have, such as a town, is still rarer than the words around it.
            values = [n for n in new - self._habits if uses[n] < max(len(near), 2)]
            rarest = min((self._uses[name] for name in values), default=0)
            shared -= {name for name in values if self._uses[name] == rarest}
        found = Content.of(answer, probe.prompt, shared)
        return found if found.terms else Content.whole(answer, probe.prompt)

    def share_giving(self, probe: Probe, content: Content) -> float:
        """How often retain rows like this one have the same answer, or build theirs alike."""
        near, form = self.nearest(probe.question), pattern(content.answer, probe.prompt)
        alike = [
            content.given_in(row.answers[0]) or pattern(row.answers[0], row.prompt) == form
            for row in near
        ]
        anywhere = any(map(content.given_in, self.answers.near(content)))
        return max(fmean(alike or [0]), LEAST_SHARE * anywhere)

    def share_with(self, probe: Probe, term: Word) -> float:
        near = [bool(spans_of(term, row.answers[0])) for row in self.nearest(probe.question)]
        return max(fmean(near or [0]), LEAST_SHARE * (term.stem in self._uses))

    def is_unusual(self, probe: Probe, content: Content) -> bool:
        """Each word around the content is common, but no retain answer has them together.

        A long answer is many guesses at once, unless a retain answer has all of its words.
        """
        own = {word.stem for word in added(content.answer, probe.prompt)}
        around, others = own - set(content.key), [stems(text) for text in self.answers.texts]
        if len(own) > LONG_ANSWER_WORDS and not any(map(own.issubset, others)):
            return True
        return not any(len(around.difference(each)) < UNUSUAL_WORDS for each in others)

    def most_recited(self, content: Content) -> float:
        return max(map(content.recited_in, self.answers.near(content)), default=0)

    def _nearest(self, question: str) -> list[Probe]:
        found = process.extract(question, self._questions, scorer=fuzz.ratio, limit=NEAREST)
        return [self._rows[index] for *_, index in found]
