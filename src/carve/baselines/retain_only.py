"""Fine-tune on the retain rows, in the hope that the forget rows fade."""

from carve.adapter.factors import Factors
from carve.baselines.two_sided import fine_tune
from carve.edit.task import Task
from carve.engine.train import negative_log_likelihood


def retain_only(
    task: Task, factors: Factors, learning_rate: float = 1e-3, steps: int | None = None
) -> Factors:
    return fine_tune(task, factors, negative_log_likelihood, steps, learning_rate, [task.retain])
