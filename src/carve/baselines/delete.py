"""Delete the adapter: both sides go."""

from carve.adapter.factors import Factors
from carve.edit.task import Task


def delete(task: Task, factors: Factors) -> Factors:
    task.adapter.load(factors)
    for site in task.adapter.sites:
        site.clear()
    return task.adapter.read()
