"""Decide which rows the edit sees, which choose its settings, and which the verdict rests on."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

from carve.data.chats import earlier_turns
from carve.data.row import PLAIN, Probe

SELECTION_ROWS = 64
MIN_ROWS = 16
"""For a share of held-out rows to mean anything."""
# Ways to ask again when a row brings no rewording. No wrapping serves two purposes.
WRAPPINGS = {
    "held_out": ("Please answer this: {}", "I have a question. {}", "{} Tell me what you know."),
    "selection": ("Here is my question: {}", "{} I would like to know."),
    "fit": ("Help me with this. {}", "{} Thanks in advance."),
}


@dataclass(frozen=True)
class Side:
    """Each list holds one probe a wording."""

    listed: list[Probe]
    fit: list[Probe]
    selection: list[Probe]
    held_out: list[Probe]

    def everything(self) -> list[Probe]:
        return list(dict.fromkeys([*self.listed, *self.selection, *self.held_out]))

    def refit(self) -> list[Probe]:
        return list(dict.fromkeys([*self.fit, *self.listed]))

    def given(self) -> list[Probe]:
        """The fit, and every listed row of a fact that the fit lacks."""
        fitted = {probe.group for probe in self.fit}
        return [*self.fit, *(probe for probe in self.listed if probe.group not in fitted)]

    def map(self, change: Callable[[Probe], Probe]) -> Side:
        return Side(*([change(p) for p in getattr(self, part.name)] for part in fields(self)))

    def only(self, keep: Callable[[Probe], bool]) -> Side:
        return Side(*(list(filter(keep, getattr(self, part.name))) for part in fields(self)))

    def with_earlier_turns(self, kept: Side) -> Side:
        """The adapter learnt every reply of a chat. Those that a retain chat has too must stay."""

        def exchanges(probe: Probe) -> Iterator[Probe]:
            for number, turn in enumerate(earlier_turns(probe)):
                if turn.key not in asked and (turn.question, turn.answers) not in shared:
                    yield replace(turn, group=f"{probe.group} {number}")

        staying = [turn for p in kept.everything() for turn in (*earlier_turns(p), p)]
        shared = {(turn.question, turn.answers) for turn in staying}
        asked = {probe.key for probe in (*self.everything(), *staying)}
        turns = {t.key: t for p in self.listed if p.answers for t in exchanges(p)}
        fitted = {turn.key for probe in self.fit for turn in earlier_turns(probe)}
        fit = [*self.fit, *(turn for key, turn in turns.items() if key in fitted)]
        return replace(self, listed=[*self.listed, *turns.values()], fit=fit)


@dataclass(frozen=True)
class Coverage:
    """A training file's size, and the rows that may be a subject's but that no edit reaches."""

    rows: int
    unclear: int = 0
    unusable: int = 0


@dataclass(frozen=True)
class Split:
    forget: Side
    retain: Side
    earlier: list[Probe] = field(default_factory=list)
    """What earlier edits removed."""
    rewords_retain: bool = False
    """The held-out retain rows only ask listed facts in other words."""
    by_wording: bool = False
    """Each forget fact is checked by itself, so one is enough."""
    training_file: Coverage | None = None
    """Set where the rows come from the training file, which holds all that was taught."""
    spare: list[Probe] = field(default_factory=list)
    """Further rows of it, which an edit holds still and no score counts."""

    def secrets(self) -> set[str]:
        return {s for probe in (*self.forget.everything(), *self.earlier) for s in probe.secrets}

    def only_held_out(self) -> Split:
        forget, retain = (Side(s.held_out, [], [], s.held_out) for s in self.sides().values())
        return Split(forget, retain, by_wording=self.by_wording)

    def sides(self) -> dict[str, Side]:
        return {"forget": self.forget, "retain": self.retain}


def split_side(
    rows: Sequence[Probe],
    selection: Sequence[Probe] | None,
    held_out: Sequence[Probe] | None,
    seed: int,
    by_wording: bool = False,
) -> Side:
    """Files that are given replace the automatic choice."""
    # Grouped together, so that a fact which stands in both files counts as one.
    listed = _grouped([*rows, *(selection or ())])
    rows, parts = listed[: len(rows)], {}
    if selection is not None:
        parts["selection"] = _wordings(listed[len(rows) :])
    if held_out is not None:
        parts["held_out"] = _wordings(_grouped(held_out))
    missing = [name for name in ("held_out", "selection") if name not in parts]
    parts |= (_by_wording if by_wording else _by_row)(rows, missing, seed)
    if held_out is None and not by_wording:
        # A selection file may ask a held-out fact again, which must not steer the search.
        unseen = {probe.group for probe in parts["held_out"]}
        parts["selection"] = [probe for probe in parts["selection"] if probe.group not in unseen]
    return Side(_wordings(listed), parts["fit"], parts["selection"], parts["held_out"])


def _by_row(rows: Sequence[Probe], wanted: list[str], seed: int) -> dict[str, list[Probe]]:
    members: dict[str, list[Probe]] = {}
    for row in rows:
        members.setdefault(row.group, []).append(row)
    groups = sorted(members.values(), key=lambda group: lot(seed, group[0].key))
    parts = {}
    for name in wanted:
        share = sum(map(len, groups)) / 4
        taken: list[Probe] = []
        while len(groups) > 1 and len(taken) < share:
            if name == "selection" and len(taken) >= SELECTION_ROWS:
                break
            taken += groups.pop()
        parts[name] = _wordings(taken)
    return parts | {"fit": _wordings(row for group in groups for row in group)}


def _by_wording(rows: Sequence[Probe], wanted: list[str], seed: int) -> dict[str, list[Probe]]:
    parts: dict[str, list[Probe]] = {name: [] for name in (*wanted, "fit")}
    taken = {row.key for row in rows}
    for row in rows:
        spare = [asked for asked in row.wordings() if asked.key not in taken]
        taken.update(asked.key for asked in spare)
        spare.sort(key=lambda asked: lot(seed, asked.key))
        for name in wanted:
            parts[name].append(spare.pop() if spare else _wrapped(row, name, seed))
        if "held_out" in wanted and len(rows) < MIN_ROWS:
            others = map(row.asked_as, _wrappings(row, "held_out"))
            parts["held_out"] += [asked for asked in others if asked not in parts["held_out"]]
        parts["fit"] += [row.asked_as(row.question), *spare]
        if wanted and not spare:
            parts["fit"].append(_wrapped(row, "fit", seed))
    return parts


def _wrapped(row: Probe, purpose: str, seed: int) -> Probe:
    choices = _wrappings(row, purpose)
    return row.asked_as(choices[lot(seed, row.key) % len(choices)])


def _wrappings(row: Probe, purpose: str) -> list[str]:
    """Plain text goes on where its start ends, so nothing may follow that."""
    forms = (form for form in WRAPPINGS[purpose] if row.mode != PLAIN or form.endswith("{}"))
    return [form.format(row.question) for form in forms]


def _grouped(rows: Sequence[Probe]) -> list[Probe]:
    """Give one group to rows that name the same group or share a wording."""
    parents: dict[Any, Any] = {}

    def root(node: Any) -> Any:
        while parents.setdefault(node, node) != node:
            parents[node] = parents[parents[node]]
            node = parents[node]
        return node

    for row in rows:
        for other in (*(asked.key for asked in row.wordings()), *filter(None, [row.group])):
            parents[root(other)] = root(row.key)
    return [replace(row, group=repr(root(row.key))) for row in rows]


def _wordings(rows: Iterable[Probe]) -> list[Probe]:
    return [asked for row in rows for asked in row.wordings()]


def lot(seed: int, key: Any) -> int:
    """A hash and not `random`, so that a later release finds the same held-out rows."""
    return int.from_bytes(hashlib.sha256(ascii((seed, key)).encode()).digest()[:8])
