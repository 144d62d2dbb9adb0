"""Which rows of a training file are about one subject."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from rapidfuzz import fuzz, process, utils

from carve.data.chats import restarted
from carve.data.row import PLAIN, Probe
from carve.data.training import TrainingFile, TrainingRow, text_of_turn
from carve.data.words import words
from carve.errors import BadInput
from carve.subject.mentions import Mention, Name, Vocabulary
from carve.subject.values import folded, full_names_in, identifies, values_in

SAMPLED_ROWS = 1000
NEAR_NAMES = 5


class Index:
    """Finds the few rows that may hold a text, without taking all of them apart."""

    def __init__(self, file: TrainingFile) -> None:
        self.file, rows = file, file.rows
        self.vocabulary = Vocabulary([row.text for row in rows[:: len(rows) // SAMPLED_ROWS + 1]])
        self._folded = [folded(row.text) for row in rows]

    def holding(self, *texts: str) -> list[TrainingRow]:
        places = {
            place
            for key in map(folded, texts)
            for place, text in enumerate(self._folded)
            if key in text
        }
        return [self.file.rows[place] for place in sorted(places)]


@dataclass(eq=False)
class Subject:
    index: Index
    written: str

    @cached_property
    def name(self) -> Name:
        return Name(self.written, self.index.vocabulary)

    @cached_property
    def mentions(self) -> dict[TrainingRow, list[Mention]]:
        found = {row: self.name.mentions(row.text) for row in self.index.holding(*self.name.pieces)}
        return {row: mentions for row, mentions in found.items() if mentions}

    @cached_property
    def named(self) -> list[TrainingRow]:
        if rows := self._rows_with("full"):
            return rows
        others = {name for row in self.index.file.rows for name in full_names_in(row.text)}
        others |= set(self.namesakes)
        near = process.extract(
            self.written,
            sorted(others),
            scorer=fuzz.token_sort_ratio,
            processor=utils.default_process,
            limit=NEAR_NAMES,
            score_cutoff=50,
        )
        offer = f"Near it: {', '.join(n for n, *_ in near)}." if near else "Check the spelling."
        raise BadInput(f"No row of {self.index.file.name} names {self.written!r}. {offer}")

    @cached_property
    def namesakes(self) -> dict[str, int]:
        """Each with the part of the name that it shares."""
        return {
            row.text[mention.start : mention.end]: mention.part
            for row, mentions in self.mentions.items()
            for mention in mentions
            if mention.kind == "namesake"
        }

    @cached_property
    def values(self) -> dict[str, str]:
        """Those of the named rows that nobody else has, by their folded form."""
        named = set(self.named)
        familiar = {name for row in named for name in full_names_in(row.text)}
        others = set(self._rows_with("namesake"))

        def is_foreign(row: TrainingRow, key: str) -> bool:
            """It names someone who also has rows without this value."""
            names = filter(self.index.vocabulary.may_be_a_name, full_names_in(row.text) - familiar)
            theirs = (each for name in names for each in self.index.holding(name))
            return row in others or any(key not in values_in(each.text) for each in theirs)

        def is_own(key: str, value: str) -> bool:
            outside = [row for row in self._rows_holding(key) if row not in named]
            if len(outside) > (max(4, 3 * len(named)) if identifies(value) else 0):
                return False
            return 2 * sum(is_foreign(row, key) for row in outside) < max(len(outside), 1)

        spoken = (text for row in self.named for text in _spoken(row.last))
        found = {key: value for text in spoken for key, value in values_in(text).items()}
        return {key: value for key, value in found.items() if is_own(key, value)}

    @cached_property
    def rows(self) -> list[TrainingRow]:
        found = {*self.named, *(row for key in self.values for row in self._rows_holding(key))}
        own, theirs = _answers(found), _answers(self.of_namesakes)
        shared = {("short", part) for part in self.namesakes.values()}
        initials = [part[0][0] for part in self.name.parts]
        for name, part in self.namesakes.items():
            if [word.plain[0] for word in words(name)] == initials:
                shared.add(("initial", part))
        for row in self._rows_with("short", "initial"):
            forms = {(mention.kind, mention.part) for mention in self.mentions[row]}
            if row not in self.of_namesakes and (forms - shared or _answers([row]) & own - theirs):
                found.add(row)
        return [row for row in self.index.file.rows if row in found]

    @cached_property
    def of_namesakes(self) -> set[TrainingRow]:
        return set(self._rows_with("namesake")) - set(self.named)

    @cached_property
    def unclear(self) -> list[TrainingRow]:
        """They have a short name that a namesake has too, and nothing that tells whose they are."""
        settled, theirs = {*self.rows, *self.of_namesakes}, _answers(self.of_namesakes)
        keys = {key for row in self.of_namesakes for key in values_in(row.text)}
        return [
            row
            for row in self._rows_with("short", "initial")
            if row not in settled
            and not (_answers([row]) <= theirs or keys & {*values_in(row.text)})
        ]

    def turns(self) -> list[Probe]:
        """Those from the first word of the subject on, unless they turn to someone else."""
        found = (self._about(turn) for row in self.rows for turn in row.turns)
        return [turn for turn in found if turn]

    def stands_in(self, text: str) -> bool:
        named = any(mention.kind != "namesake" for mention in self.name.mentions(text))
        return named or not self.values.keys().isdisjoint(values_in(text))

    def _about(self, turn: Probe) -> Probe | None:
        said = text_of_turn(replace(turn, context=()))
        if not self.stands_in(said):
            foreign = self.name.mentions(said) or any(map(identifies, values_in(said).values()))
            if not self.stands_in(turn.prompt) or (foreign and self._is_elsewhere(said)):
                return None
        if turn.mode == PLAIN and (own := self._own_mentions(said)):
            turn = restarted(turn, own[0].end)
        forms = (turn.prompt[m.start : m.end] for m in self._own_mentions(turn.prompt))
        return replace(turn, subject=max(forms, key=len, default=""))

    def _is_elsewhere(self, said: str) -> bool:
        """It names a namesake, or has a value of other rows'."""
        own, keys = set(self.rows), values_in(said)
        held = (row for key in keys for row in self._rows_holding(key))
        return bool(self.name.mentions(said)) or any(row not in own for row in held)

    def _own_mentions(self, text: str) -> list[Mention]:
        return [mention for mention in self.name.mentions(text) if mention.kind != "namesake"]

    def _rows_with(self, *kinds: str) -> list[TrainingRow]:
        return [row for row, found in self.mentions.items() if any(m.kind in kinds for m in found)]

    def _rows_holding(self, key: str) -> list[TrainingRow]:
        return [row for row in self.index.holding(key) if key in values_in(row.text)]


def _spoken(turn: Probe) -> Sequence[str]:
    earlier = (text for role, text in turn.context if role in ("user", "assistant", "tool"))
    return *earlier, text_of_turn(replace(turn, context=()))


def _answers(rows: Iterable[TrainingRow]) -> set[str]:
    return {answer for row in rows for turn in row.turns for answer in turn.answers}
