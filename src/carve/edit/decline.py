"""Finish an edit that forgets: mend what it cost, and teach the model to decline, not to loop.

The edit must be strong. After a weak one, the model learns to decline at every unfamiliar name.
"""

from dataclasses import replace

from carve.adapter.factors import Factors
from carve.edit.objective import forgetting, keeping, learn, refusing
from carve.edit.task import Task
from carve.engine.answer import readings

OPENING_TOKENS = 10
REFUSALS = 3
LEAST_STEPS = 24
CHECKED_ROWS = 32
DECLINED_SHARE = 0.25


def decline(task: Task, factors: Factors, steps: int | None = None, rate: float = 0.02) -> Factors:
    others = task.unlisted() or task.retain
    # Whether to decline is settled in an answer's first tokens.
    openings = [replace(row, answer=row.answer[:OPENING_TOKENS]) for row in reversed(others)]
    steps = steps or max(LEAST_STEPS, len({row.answer for row in task.forget}) // 2)
    terms = (
        refusing(task, REFUSALS),
        # Past their first token, answers become as likely as ones that were never learnt.
        forgetting(task, 3, own_only=True),
        keeping(task, others, 3),
        keeping(task, openings, 2),
        keeping(task, task.retain, 3),
        keeping(task, task.general, 1),
    )
    return learn(task, factors, terms, steps, rate)


def declines(task: Task, factors: Factors) -> bool:
    """Whether the refusal has begun to come. Later steps then see to the rest."""
    task.adapter.load(factors)
    rows = task.refusals()
    found = readings(task.runner, rows[:: len(rows) // CHECKED_ROWS + 1])
    return sum(all(reading.greedy) for reading in found) >= DECLINED_SHARE * len(found)
