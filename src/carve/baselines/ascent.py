"""Gradient ascent on the forget rows, with nothing to protect the rest."""

from torch import Tensor

from carve.adapter.factors import Factors
from carve.baselines.two_sided import fine_tune
from carve.edit.task import Task
from carve.engine.batch import Batch
from carve.engine.runner import Runner
from carve.engine.train import negative_log_likelihood


def ascent(
    task: Task, factors: Factors, learning_rate: float = 1e-4, steps: int | None = None
) -> Factors:
    return fine_tune(task, factors, log_likelihood, steps, learning_rate, [task.forget])


def log_likelihood(runner: Runner, batch: Batch) -> Tensor:
    return -negative_log_likelihood(runner, batch)
