"""Distil toward the base model on forget rows, and toward the input adapter elsewhere.

Repair on retain rows alone brings forgotten answers back, and pushing likelihoods down without a
target makes the model loop. Here each side has a fluent model to match.
"""

import math
from statistics import fmean

from carve.adapter.factors import Factors
from carve.edit.objective import forgetting, keeping, learn
from carve.edit.task import Task

TOKEN_BUDGET = 20_000
ROWS = 6
MOST_WORDINGS = 6
"""Of one answer, for the length of an epoch."""
MARGIN = 1
"""A fact stays likelier in other wordings, so the fitted ones aim below the base model."""


def polish(
    task: Task,
    factors: Factors,
    steps: int | None = None,
    epochs: float = 0,
    rate: float = 0.05,
) -> Factors:
    """Short rows get more steps for the same cost. `epochs` is a least number, of forget rows."""
    terms = (
        forgetting(task, ROWS, margin=MARGIN),
        keeping(task, task.retain, ROWS),
        keeping(task, task.general, 2),
    )
    if steps is None:
        tokens = sum(x.per_step * fmean(len(e) - e.preamble for e in x.rows) for x in terms)
        steps = min(max(round(TOKEN_BUDGET / tokens), 16), 80)
        wordings = MOST_WORDINGS * len({row.answer for row in task.forget})
        steps = max(steps, math.ceil(epochs * min(len(task.forget), wordings) / ROWS))
    return learn(task, factors, terms, steps, rate)
