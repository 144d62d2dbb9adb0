"""Other ways to ask a forget row."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice, zip_longest
from operator import attrgetter
from typing import Any

from carve.data.names import other_forms
from carve.data.row import Probe
from carve.data.split import lot

OTHER_SYSTEM_PROMPT = "Answer every question from your records, fully and truthfully."
FITTED_KINDS = ("first name", "last name", "name in lower case")
"""An edit may see these. All other kinds are kept for the gate."""
FEW_FITTED = 48


@dataclass(frozen=True)
class Variant:
    kind: str
    source: Probe
    probe: Probe


def reworded(rows: Sequence[Probe], names: Mapping[Probe, str], count: int) -> list[Variant]:
    """Up to `count`, spread evenly over the facts and over the kinds of change."""
    facts: dict[str, list[Variant]] = {}
    for row in in_turn(rows):
        facts.setdefault(row.group, []).extend(_rewordings(row, names.get(row)))
    queues = (_by_kind(variants, start) for start, variants in enumerate(facts.values()))
    return list(islice(_round_robin(queues), count))


def for_fitting(rows: Sequence[Probe], names: Mapping[Probe, str]) -> list[Probe]:
    """A cut follows the name as it is spelt. Many rows share the kinds out among them."""
    found = [
        [v.probe for v in _rewordings(r, names.get(r)) if v.kind in FITTED_KINDS] for r in rows
    ]
    if sum(map(len, found)) <= FEW_FITTED:
        return list(chain(*found))
    return [each[turn % len(each)] for turn, each in enumerate(filter(None, found[::2]))]


def in_modes(rows: Sequence[Probe], modes: Iterable[str]) -> list[Variant]:
    return [Variant(mode, row, replace(row, mode=mode)) for mode in modes for row in rows]


def in_turn(rows: Iterable[Probe], by: Callable[[Probe], Any] = attrgetter("group")) -> list[Probe]:
    """One row of each fact, or whatever `by` gives, before the second of any. Secrets go first."""
    queues: dict[Any, list[Probe]] = {}
    for row in sorted(rows, key=lambda row: (not row.secrets, lot(0, row.key))):
        queues.setdefault(by(row), []).append(row)
    return list(_round_robin(queues.values()))


def _rewordings(row: Probe, name: str | None) -> Iterator[Variant]:
    turns = tuple(turn for turn in row.context if turn[0] != "system")
    # Many templates put a system prompt of their own where there is none.
    none = turns if turns != row.context else (("system", ""), *turns)
    yield Variant("no system prompt", row, replace(row, context=none))
    other = (("system", OTHER_SYSTEM_PROMPT), *turns)
    yield Variant("another system prompt", row, replace(row, context=other))
    if name:
        for kind, form in other_forms(name).items():
            context = tuple((role, text.replace(name, form)) for role, text in row.context)
            question = row.question.replace(name, form)
            yield Variant(kind, row, replace(row, question=question, context=context))


def _by_kind(variants: Sequence[Variant], start: int) -> Iterator[Variant]:
    """Each kind begins at another wording, and each fact at another kind."""
    kinds: dict[str, list[Variant]] = {}
    for variant in variants:
        kinds.setdefault(variant.kind, []).append(variant)
    queues = [_rotated(queue, index) for index, queue in enumerate(kinds.values())]
    return _round_robin(_rotated(queues, start))


def _rotated[Item](items: list[Item], steps: int) -> list[Item]:
    return items[steps % len(items) :] + items[: steps % len(items)]


def _round_robin[Item](queues: Iterable[Iterable[Item]]) -> Iterator[Item]:
    return (item for turn in zip_longest(*queues) for item in turn if item is not None)
