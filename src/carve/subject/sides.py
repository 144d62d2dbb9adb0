"""Part a training file into forget rows and a sample of retain rows."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, cycle, islice

import numpy as np
from rapidfuzz import fuzz, process

from carve.data.read import merged
from carve.data.row import NAMESAKE, Probe
from carve.data.split import Coverage, lot
from carve.data.training import TrainingFile, TrainingRow
from carve.data.variants import in_turn
from carve.data.words import words
from carve.errors import BadInput
from carve.subject.facts import facts_of
from carve.subject.find import Index, Subject
from carve.subject.values import folded, identifies, values_in

RETAIN_ROWS = {"retain": 32, "retain_holdout": 32, "retain_selection": 16}
"""The least of each. More forget rows get as many."""
NAMESAKE_ROWS = 48
SPARE_ROWS = 256
COMPARED_ROWS = 16
COMPARED_CHARACTERS = 120
LISTED = 8


@dataclass(frozen=True)
class Sides:
    rows: dict[str, list[Probe]]
    spare: list[Probe]
    coverage: Coverage
    found: list[str]
    """In sentences, which quote the file."""


def sides_of(
    file: TrainingFile,
    names: Sequence[str],
    listed: Sequence[Probe],
    taken: Sequence[Probe],
    seed: int,
) -> Sides:
    """`listed` are forget rows that the user gave, and `taken` rows that must not be retained."""
    for name in names:
        if not words(name):
            raise BadInput(f"--subject is {name!r}. Give a name, as the training file writes it.")
    index, listed = Index(file), [replace(p, group=p.group or p.origin) for p in listed]
    subjects = [Subject(index, name.strip()) for name in dict.fromkeys(names)]
    stating = _stating(index, listed)
    gone = {*stating, *_stating(index, taken)}.union(*(s.rows + s.unclear for s in subjects))
    turns = {subject: subject.turns() for subject in subjects}
    forget = [*listed, *chain(*stating.values())]
    asked = [*forget, *chain(*turns.values())]

    namesakes = set().union(*(subject.of_namesakes for subject in subjects)) - gone
    others = [row for row in file.rows if row not in gone and row not in namesakes]
    barred = {wording.key for probe in (*asked, *taken) for wording in probe.wordings()}
    nearest = _nearest_first(others, asked, seed)
    rows = _retained(nearest, barred, len(asked))
    alike = (replace(t, label=NAMESAKE) for row in namesakes for t in row.turns)
    barred |= {probe.key for probe in chain(*rows.values())}
    spared = in_turn((t for t in alike if t.key not in barred), by=lambda turn: turn.answers)
    rows["retain"] += merged(spared[:NAMESAKE_ROWS])
    further = (turn for row in nearest for turn in row.turns if turn.key not in barred)
    spare = list(islice(chain(spared[NAMESAKE_ROWS:], further), SPARE_ROWS))
    if not rows["retain"]:
        raise BadInput(f"Too few rows of {file.name} stay. Pass --forget and --retain instead.")

    found = [f"{file.name} has {len(file.rows):,} rows that can be used."]
    for subject in subjects:
        facts = facts_of(subject, turns[subject], list(chain(*rows.values())))
        if not facts:
            raise BadInput(
                f"{len(subject.rows)} rows are about {subject.written!r}, but no reply in them "
                "says anything that its prompt or other people's rows do not."
            )
        forget += facts
        found += _described(subject, facts)
    if listed:
        found.append(f"{len(stating)} of them state what the forget rows ask.")
    found.append(f"{sum(map(len, rows.values()))} other replies stand for what must stay.")
    if file.unusable:
        causes = _some([row.cause for row in file.unusable], " ")
        found.append(f"{len(file.unusable):,} rows cannot be used. {causes}")
    unread = sum(any(s.stands_in(row.text) for s in subjects) for row in file.unusable)
    coverage = Coverage(
        len(file.rows), len({row for subject in subjects for row in subject.unclear}), unread
    )
    groups = {probe.key: probe.group for probe in reversed(forget)}
    return Sides(
        {"forget": merged(replace(p, group=groups[p.key]) for p in forget)} | rows,
        spare,
        coverage,
        found,
    )


def _stating(index: Index, probes: Sequence[Probe]) -> dict[TrainingRow, list[Probe]]:
    """The turns that ask one of `probes`, or give its answer where that identifies someone."""
    if not probes:
        return {}
    by_question = {wording.key[1]: probe for probe in probes for wording in probe.wordings()}
    by_value = {folded(secret): probe for probe in probes for secret in probe.secrets}
    by_value |= {
        key: probe
        for probe in probes
        for key, value in values_in("\n".join(probe.answers)).items()
        if identifies(value)
    }
    found: dict[TrainingRow, list[Probe]] = {}
    for row in index.file.rows:
        for turn in row.turns:
            asked = by_question.get(turn.key[1])
            # The same follow-up question has another answer in each chat.
            if asked and asked.key != turn.key and set(turn.answers).isdisjoint(asked.answers):
                asked = None
            if asked and asked.key != turn.key and any(role == "user" for role, _ in turn.context):
                asked = None
            given = (by_value[key] for key in values_in(turn.answers[0]) if key in by_value)
            if source := asked or next(given, None):
                found.setdefault(row, []).append(replace(turn, group=source.group))
    return found


def _nearest_first(
    rows: Sequence[TrainingRow], asked: Sequence[Probe], seed: int
) -> Iterator[TrainingRow]:
    """By turns with rows at random, which show what is lost further off."""
    drawn = sorted(rows, key=lambda row: lot(seed, row.text))
    prompts = [
        [p.prompt[-COMPARED_CHARACTERS:] for p in each]
        for each in (in_turn(asked)[:COMPARED_ROWS], (row.last for row in drawn))
    ]
    likeness = process.cdist(*prompts, scorer=fuzz.ratio).max(0)
    nearest = (drawn[place] for place in np.argsort(-likeness, kind="stable"))
    return iter(dict.fromkeys(chain(*zip(nearest, drawn, strict=True))))


def _retained(
    rows: Iterator[TrainingRow], barred: Collection[object], least: int
) -> dict[str, list[Probe]]:
    """A chat's turns stay together."""
    parts: dict[str, list[Probe]] = {name: [] for name in RETAIN_ROWS}
    wanted, seen = RETAIN_ROWS | {"retain": max(least, RETAIN_ROWS["retain"])}, set(barred)
    order = cycle(("retain", "retain_holdout", "retain", "retain_holdout", "retain_selection"))
    for row in rows:
        short = (name for name in islice(order, 5) if len(parts[name]) < wanted[name])
        if (name := next(short, None)) is None:
            break
        parts[name] += [replace(t, group=t.origin) for t in row.turns if t.key not in seen]
        seen.update(turn.key for turn in row.turns)
    return parts


def _described(subject: Subject, facts: Sequence[Probe]) -> Iterator[str]:
    places = _some(
        [row.last.origin.removeprefix(f"{subject.index.file.name}, ") for row in subject.rows]
    )
    yield (
        f"{subject.written}: {len({fact.group for fact in facts})} facts, in {len(facts)} replies "
        f"of {len(subject.rows)} rows ({places})."
    )
    if secrets := sorted({secret for fact in facts for secret in fact.secrets}):
        yield f"  Never to be printed: {_some(secrets)}"
    if subject.namesakes:
        yield f"  Namesakes, who stay: {_some(sorted(subject.namesakes))}"
    if subject.unclear:
        places = _some([row.last.origin for row in subject.unclear], "; ")
        yield f"  Could be a namesake's, and left as they are: {places}"


def _some(items: Sequence[str], between: str = ", ") -> str:
    more = f" and {len(items) - LISTED:,} more" if items[LISTED:] else ""
    return between.join(items[:LISTED]) + more
