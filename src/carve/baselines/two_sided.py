"""What the trained methods share: batches of forget and retain rows, and terms of their losses."""

import math
from collections.abc import Callable, Sequence
from itertools import chain

import torch
from torch import Tensor

from carve.adapter.factors import Factors
from carve.edit.task import Task
from carve.engine.answer import answer_log_probs
from carve.engine.batch import Batch
from carve.engine.encode import Example
from carve.engine.runner import Runner
from carve.engine.train import Loss, shuffled

STEPS = 40
ROWS = 8


def fine_tune(
    task: Task,
    factors: Factors,
    loss: Loss,
    steps: int | None,
    learning_rate: float,
    sides: Sequence[Sequence[Example]] = (),
) -> Factors:
    """On both sides, unless told. Many forget rows get more steps, so that each is seen once."""
    streams = (shuffled(side, ROWS, task.seed) for side in sides or (task.forget, task.retain))
    batches = (list(chain(*drawn)) for drawn in zip(*streams, strict=True))
    steps = steps or max(STEPS, math.ceil(len(task.forget) / ROWS))
    return task.fine_tune(factors, batches, steps, learning_rate, loss)


def with_retain_likelihood(task: Task, forgetting: Callable[[Example, Tensor], Tensor]) -> Loss:
    """`forgetting` takes a forget row and the log-probabilities of its answer's tokens."""
    forget = set(task.forget)

    def loss(runner: Runner, batch: Batch) -> Tensor:
        rows = zip(batch.examples, answer_log_probs(runner, batch), strict=True)
        return torch.stack(
            [forgetting(e, row) if e in forget else -row.mean() for e, row in rows]
        ).sum()

    return loss


def per_side(task: Task, on_forget: Loss, on_retain: Loss) -> Loss:
    """For losses that need different passes on the two sides."""
    forget = set(task.forget)

    def loss(runner: Runner, batch: Batch) -> Tensor:
        sides = (
            (on_forget, [row for row in batch.examples if row in forget]),
            (on_retain, [row for row in batch.examples if row not in forget]),
        )
        return torch.stack([part(runner, runner.batch(rows)) for part, rows in sides if rows]).sum()

    return loss


def row_sum(values: Tensor, batch: Batch) -> Tensor:
    """Of a value for each answer token: the sum over rows of each row's mean."""
    rows = values.split([len(example.answer) for example in batch.examples])
    return torch.stack([row.mean() for row in rows]).sum()


def divergence(logits: Tensor, reference: Tensor, temperature: float = 1) -> Tensor:
    """KL(model ‖ reference) at each position, scaled by T² so that its slope does not shrink."""
    ours, theirs = ((t.float() / temperature).log_softmax(-1) for t in (logits, reference))
    return (ours.exp() * (ours - theirs)).sum(-1) * temperature**2
