"""Teach a newly initialised adapter what must stay. Not one of the input's factors survives."""

import math

from carve.adapter.factors import Factors
from carve.edit.objective import forgetting, keeping, learn
from carve.edit.task import Task

RETAIN_ROWS = 12
LEAST_STEPS = 100
RATE = 0.1


def distil(task: Task, factors: Factors, epochs: int = 10) -> Factors:
    """The forget rows are shown too, with the base model as their teacher."""
    # Hidden states would hand on more of the input adapter than its answers do.
    terms = (
        forgetting(task, 2),
        keeping(task, task.retain, RETAIN_ROWS, hold=False),
        keeping(task, task.general, 2, hold=False),
    )
    steps = math.ceil(epochs * max(len(task.retain) / RETAIN_ROWS, LEAST_STEPS / 10))
    return learn(task, task.adapter.untaught(task.seed), terms, steps, RATE)
