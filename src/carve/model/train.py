"""The one training loop."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import TypeVar

import torch
from torch import Tensor, nn

from carve.model.answer import answer_log_probs
from carve.model.batch import Batch
from carve.model.encode import Example
from carve.model.hardware import halving
from carve.model.runner import Runner
from carve.progress import track

Row = TypeVar("Row")
Loss = Callable[[Runner, Batch], Tensor]
"""A batch's loss, summed over its rows."""


def negative_log_likelihood(runner: Runner, batch: Batch) -> Tensor:
    return -torch.stack([row.mean() for row in answer_log_probs(runner, batch)]).sum()


def shuffled(rows: Sequence[Row], size: int, seed: int) -> Iterator[list[Row]]:
    """Endless batches, in which every row comes once before any comes again."""
    generator = random.Random(seed)

    def epochs() -> Iterator[Row]:
        while True:
            yield from generator.sample(rows, len(rows))

    stream = epochs()
    while True:
        yield list(islice(stream, min(size, len(rows))))


def train(
    runner: Runner,
    parameters: Iterable[nn.Parameter],
    batches: Iterator[list[Example]],
    steps: int,
    learning_rate: float,
    loss: Loss = negative_log_likelihood,
) -> list[float]:
    """Adam with a short warm-up and a linear decay. Returns each step's mean loss a row."""
    trained = list(parameters)
    optimizer = torch.optim.Adam(trained, lr=learning_rate, fused=True)
    warm_up = max(1, steps // 10)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / warm_up, 2 * (1 - step / max(steps, 1)), 1)
    )

    def accumulate(rows: Sequence[Example]) -> list[float]:
        total = loss(runner, runner.batch(rows)) / len(examples)
        # Added only when complete, so that a batch that runs out of memory is not counted twice.
        gradients = torch.autograd.grad(total, trained, allow_unused=True)
        for parameter, gradient in zip(trained, gradients, strict=True):
            if gradient is not None:
                so_far = parameter.grad
                parameter.grad = gradient.contiguous() if so_far is None else so_far.add_(gradient)
        return [total.item()]

    history = []
    for parameter in trained:
        parameter.requires_grad_(True)
    try:
        with torch.enable_grad():
            for _ in track(range(steps), "Training"):
                examples = next(batches)
                parts = ([examples[index] for index in group] for group in runner.groups(examples))
                history.append(sum(sum(halving(accumulate, part)) for part in parts))
                nn.utils.clip_grad_norm_(trained, 1.0, foreach=True)
                optimizer.step()
                schedule.step()
                optimizer.zero_grad()
    finally:
        for parameter in trained:
            parameter.requires_grad_(False)
    return history
