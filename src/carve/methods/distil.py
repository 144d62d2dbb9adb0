"""Teach a newly initialised adapter what must stay. Not one of the input's factors survives."""

from __future__ import annotations

import math

import torch

from carve.adapter.factors import Factors
from carve.methods.lessons import forgetting, keeping, learn
from carve.methods.workbench import Workbench
from carve.model.train import shuffled

RETAIN_ROWS = 12
LEAST_STEPS = 100
RATE = 0.1


def distil(bench: Workbench, factors: Factors, epochs: int = 10) -> Factors:
    """The forget rows are shown too, with the base model as their teacher."""
    # Hidden states would hand on more of the input adapter than its answers do.
    lessons = (
        forgetting(bench, 2),
        keeping(bench, bench.retain, RETAIN_ROWS, hold=False),
        keeping(bench, bench.general, 2, hold=False),
    )
    return learn(bench, _untaught(bench), lessons, _steps(bench, epochs), RATE)


def retrain(bench: Workbench, epochs: int = 10) -> Factors:
    """From the retain rows' text alone, so that nothing of the input adapter can reach it."""
    batches, rate = shuffled(bench.retain, RETAIN_ROWS, bench.seed), bench.learning_rate(RATE)
    return bench.fine_tune(_untaught(bench), batches, _steps(bench, epochs), rate)


def _steps(bench: Workbench, epochs: int) -> int:
    return math.ceil(epochs * max(len(bench.retain) / RETAIN_ROWS, LEAST_STEPS / 10))


def _untaught(bench: Workbench) -> Factors:
    """PEFT's initialisation."""
    generator = torch.Generator().manual_seed(bench.seed)
    for site in bench.adapter.sites:
        uniform = 2 * torch.rand(site.a.shape, generator=generator) - 1
        site.set_a(uniform / math.sqrt(site.a.shape[1]))
        site.clear()
    return bench.adapter.read()
