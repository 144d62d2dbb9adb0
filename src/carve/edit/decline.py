"""Finish a cut that forgets: mend what it cost, and teach the model to decline, not to loop.

The cut must be strong. After a weak one, the model learns to decline at every unfamiliar name.
"""

from __future__ import annotations

from dataclasses import replace

from carve.adapter.factors import Factors
from carve.edit.objective import forgetting, keeping, learn, refusing
from carve.edit.task import Task

OPENING_TOKENS = 10
REFUSALS = 3


def decline(task: Task, factors: Factors, steps: int = 30, rate: float = 0.02) -> Factors:
    others = task.renamed() or task.retain
    # Whether to decline is settled in an answer's first tokens.
    openings = [replace(row, answer=row.answer[:OPENING_TOKENS]) for row in reversed(others)]
    steps = max(steps, len(task.forget) // REFUSALS)
    terms = (
        refusing(task, REFUSALS),
        # Undoing the cut's damage would bring the forget rows back with it.
        forgetting(task, 2, imitate=False),
        keeping(task, others, 4),
        keeping(task, openings, 2),
        keeping(task, task.retain, 2),
        keeping(task, task.general, 2),
    )
    return learn(task, factors, terms, steps, rate)
