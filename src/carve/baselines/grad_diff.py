"""GradDiff: ascent on the forget rows, descent on the retain rows (Liu et al. 2022)."""

from carve.adapter.factors import Factors
from carve.baselines.two_sided import fine_tune, with_retain_likelihood
from carve.edit.task import Task


def grad_diff(
    task: Task, factors: Factors, learning_rate: float = 4e-4, steps: int | None = None
) -> Factors:
    loss = with_retain_likelihood(task, lambda _, log_probs: log_probs.mean())
    return fine_tune(task, factors, loss, steps, learning_rate)
