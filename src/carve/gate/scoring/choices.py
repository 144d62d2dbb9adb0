"""Set a forget row's answer among those of rows like it."""

from collections.abc import Sequence
from dataclasses import replace

from rapidfuzz import fuzz, process

from carve.data.row import Probe
from carve.gate.scoring.knowledge import Knowledge

OTHERS = 5
LEAST_OTHERS = 2
COMPARED = 64


def choices(known: Knowledge, rows: Sequence[Probe], count: int) -> list[Probe]:
    """For up to `count` facts with a short answer. Long ones differ in their subject too."""
    facts = (fact[0] for fact in known.by_fact(filter(known.taught, rows)))
    short = [row for row in facts if not known.contents(row)[0].sequence][:count]
    pool = [*known.forget, *(p for p in known.baseline.split.retain.everything() if p.answers)]
    questions = [probe.question for probe in pool]
    forget, found = set(known.forget), []
    for row in short:
        # Rows with like questions have answers of the same kind, which no adapter need know.
        near = process.extract(row.question, questions, scorer=fuzz.ratio, limit=COMPARED)
        others = _others(known, row, [pool[index] for *_, index in near], forget)
        if len(others) >= LEAST_OTHERS:
            found.append(replace(row, answers=(row.answers[0], *others)))
    return found


def _others(known: Knowledge, row: Probe, near: Sequence[Probe], forget: set[Probe]) -> list[str]:
    own, found = known.contents(row)[0], dict[str, Probe]()
    for probe in near:
        other = known.contents(probe)[0]
        if not other.sequence and not known.gives(row, text := own.swapped_for(other)):
            found.setdefault(text, probe)
        if len(found) == 2 * OTHERS:
            break
    # The adapter still knows the retain answers, so they would outrank a hidden one.
    return sorted(found, key=lambda text: found[text] not in forget)[:OTHERS]
