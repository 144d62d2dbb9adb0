"""The rows that an edit is given."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from statistics import fmean

from carve.data.row import Probe
from carve.data.variants import for_fitting
from carve.edit.task import Task
from carve.engine.answer import answers
from carve.gate.content import TextIndex
from carve.gate.knowledge import Knowledge
from carve.observe.observer import Observer

READ_TOKENS = 20


def task_for(
    observer: Observer,
    seed: int,
    forget: Sequence[Probe] | None = None,
    retain: Sequence[Probe] | None = None,
) -> Task:
    """By default on the rows that the split gives to the fit."""
    split, spoken = observer.baseline.split, observer.baseline.spoken
    forget, retain = forget or split.forget.fit, retain or split.retain.fit
    forget = [*forget, *short_names(observer.known, forget)]
    return Task.of(
        observer.models,
        forget,
        retain,
        seed,
        split.earlier,
        spoken,
        partial(_telling, observer),
        split.spare,
    )


def short_names(known: Knowledge, rows: Sequence[Probe]) -> list[Probe]:
    """Not where the short name asks a retain row."""
    kept = {probe.key for probe in known.baseline.split.retain.everything()}
    return [probe for probe in for_fitting(rows, known.names) if probe.key not in kept]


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
