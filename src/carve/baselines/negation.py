"""Task negation: subtract the whole update from the base model (Ilharco et al. 2023)."""

from carve.adapter.factors import Factors
from carve.edit.task import Task


def negation(task: Task, factors: Factors, scale: float = 1) -> Factors:
    task.adapter.load(factors)
    for site in task.adapter.sites:
        site.set_b(-scale * site.b)
    return task.adapter.read()
