"""The rows that an edit is given."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from statistics import fmean

from carve.data.row import Probe
from carve.data.variants import for_fitting, in_turn
from carve.edit.task import Task
from carve.engine.answer import answers
from carve.gate.scoring.content import TextIndex
from carve.gate.scoring.text import loops
from carve.observe.observer import Observer

READ_TOKENS = 20
ROWS_A_MODE = 32


def task_for(
    observer: Observer,
    seed: int,
    forget: Sequence[Probe] | None = None,
    retain: Sequence[Probe] | None = None,
) -> Task:
    """By default on the rows that the split gives to the fit."""
    split, spoken = observer.baseline.split, observer.baseline.spoken
    forget, retain = forget or split.forget.fit, retain or split.retain.fit
    known, base = observer.known, observer.baseline.base
    said = ((p, base[p].said) for p in forget if p in base and known.removable(p))
    plain = [replace(probe, answers=(text,)) for probe, text in said if not loops(text)]
    forget = [*forget, *further_wordings(observer, forget)]
    retain = [*retain, *observer.in_other_modes(in_turn(retain)[:ROWS_A_MODE])]
    return Task.of(
        observer.models,
        forget,
        retain,
        seed,
        split.earlier,
        spoken,
        partial(_telling, observer),
        split.spare,
        plain,
    )


def further_wordings(observer: Observer, rows: Sequence[Probe]) -> list[Probe]:
    """With short names, unless that asks a retain row, and in each mode that gives the answer."""
    known = observer.known
    kept = {probe.key for probe in known.baseline.split.retain.everything()}
    found = [probe for probe in for_fitting(rows, known.names) if probe.key not in kept]
    sources = {row.key: row for row in in_turn(row for row in rows if row in known.base)}
    for reply in observer.in_other_modes(
        list(sources.values())[: max(ROWS_A_MODE, len(sources) // 2)]
    ):
        source, said = sources[reply.key], reply.answers[0]
        if known.gives(source, said) or known.gives_much_of(source, said):
            found.append(reply)
    return found


def _telling(observer: Observer, rows: list[Probe]) -> set[Probe]:
    """Asked about a stranger, the input may give a forget answer. Imitating that teaches it."""
    known, encoder = observer.known, observer.models.encoder
    # A long answer needs its own question.
    if (
        fmean(not row.secrets and bool(known.contents(row)[0].sequence) for row in known.forget)
        > 0.5
    ):
        return set()
    encoded = (encoder.encode(row, "".join(row.answers)) for row in rows)
    starts = [replace(example, answer=example.answer[:READ_TOKENS]) for example in encoded]
    said = [encoder.decode(a.tokens) for a in answers(observer.models.pre, encoder, starts, 4)]
    index = TextIndex(said)
    telling = {
        text
        for fact, *_ in known.by_fact(filter(known.removable, known.forget))
        for text in index.near(known.contents(fact)[0])
        if known.gives(fact, text) or known.gives_much_of(fact, text)
    }
    return {row for row, text in zip(rows, said, strict=True) if text in telling}
