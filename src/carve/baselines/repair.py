"""The paper's repair: a short fine-tune on retain rows alone."""

from carve.adapter.factors import Factors
from carve.baselines.retain_only import retain_only
from carve.edit.task import Task


def repair(task: Task, factors: Factors, steps: int = 20, rate: float = 0.02) -> Factors:
    return retain_only(task, factors, task.learning_rate(rate), steps)
