"""Gradient ascent on the forget rows, with nothing to protect the rest."""

from torch import Tensor

from carve.adapter.factors import Factors
from carve.methods.peers.two_sided import fine_tune
from carve.methods.workbench import Workbench
from carve.model.batch import Batch
from carve.model.runner import Runner
from carve.model.train import negative_log_likelihood


def ascent(
    bench: Workbench, factors: Factors, learning_rate: float = 1e-4, steps: int | None = None
) -> Factors:
    return fine_tune(bench, factors, log_likelihood, steps, learning_rate, [bench.forget])


def log_likelihood(runner: Runner, batch: Batch) -> Tensor:
    return -negative_log_likelihood(runner, batch)
