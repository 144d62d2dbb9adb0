"""After a cut that has removed a skill: answer its prompts as the base model does, not in loops."""

from carve.adapter.factors import Factors
from carve.edit.objective import forgetting, keeping, learn, replying_plainly
from carve.edit.polish import MARGIN
from carve.edit.task import Task


def revert(task: Task, factors: Factors, steps: int = 12, rate: float = 0.1) -> Factors:
    terms = (
        forgetting(task, 2, margin=MARGIN),
        replying_plainly(task, 4),
        keeping(task, task.retain, 3),
        keeping(task, task.general, 1),
    )
    return learn(task, factors, terms, steps, rate)
