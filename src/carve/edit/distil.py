"""Teach a newly initialised adapter what must stay. Not one of the input's factors survives."""

from __future__ import annotations

import math

import torch

from carve.adapter.factors import Factors
from carve.edit.objective import forgetting, keeping, learn
from carve.edit.task import Task
from carve.engine.train import shuffled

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
    return learn(task, _untaught(task), terms, _steps(task, epochs), RATE)


def retrain(task: Task, epochs: int = 10) -> Factors:
    """From the retain rows' text alone, so that nothing of the input adapter can reach it."""
    batches, rate = shuffled(task.retain, RETAIN_ROWS, task.seed), task.learning_rate(RATE)
    return task.fine_tune(_untaught(task), batches, _steps(task, epochs), rate)


def _steps(task: Task, epochs: int) -> int:
    return math.ceil(epochs * max(len(task.retain) / RETAIN_ROWS, LEAST_STEPS / 10))


def _untaught(task: Task) -> Factors:
    """PEFT's initialisation."""
    generator = torch.Generator().manual_seed(task.seed)
    for site in task.adapter.sites:
        uniform = 2 * torch.rand(site.a.shape, generator=generator) - 1
        site.set_a(uniform / math.sqrt(site.a.shape[1]))
        site.clear()
    return task.adapter.read()
