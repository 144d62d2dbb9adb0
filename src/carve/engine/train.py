"""The one training loop."""

import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

import torch
from torch import Tensor, nn

from carve.engine.answer import answer_log_probs
from carve.engine.batch import Batch
from carve.engine.encode import Example
from carve.engine.hardware import halving
from carve.engine.runner import Runner
from carve.progress import track

RELEARNED_ROWS = 8
Loss = Callable[[Runner, Batch], Tensor]
"""A batch's loss, summed over its rows."""
Gradient = tuple[float, list[Tensor]]
"""The mean loss a row, and its slope for each trained tensor."""


def negative_log_likelihood(runner: Runner, batch: Batch) -> Tensor:
    return -torch.stack([row.mean() for row in answer_log_probs(runner, batch)]).sum()


def shuffled[Row](rows: Sequence[Row], size: int, seed: int) -> Iterator[list[Row]]:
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
    """With a short warm-up and a linear decay. Returns each step's mean loss a row."""
    trained, warm_up = list(parameters), max(1, steps // 10)
    shares = (min((step + 1) / warm_up, 2 * (1 - step / steps), 1) for step in range(steps))
    rates = [learning_rate * share for share in shares]
    return descend(trained, rates, lambda: gradient(runner, trained, next(batches), loss))


def relearn(
    runner: Runner,
    trained: Sequence[nn.Parameter],
    rows: Sequence[Example],
    steps: int,
    rate: float,
    seed: int,
    before_step: Callable[[int], None] = lambda _: None,
) -> None:
    """Plain fine-tuning, as anyone who has the weights would do it."""
    batches = enumerate(shuffled(rows, RELEARNED_ROWS, seed))

    def direction() -> Gradient:
        done, batch = next(batches)
        before_step(done)
        return gradient(runner, trained, batch, negative_log_likelihood)

    descend(trained, [rate] * steps, direction)


def descend(
    trained: Sequence[nn.Parameter],
    rates: Sequence[float],
    direction: Callable[[], Gradient],
    paces: Sequence[float] = (),
) -> list[float]:
    """One Adam step for each learning rate. `paces` scale it, for each trained tensor."""
    paces = paces or [1] * len(trained)
    groups = [
        {"params": [p for p, own in zip(trained, paces, strict=True) if own == pace], "pace": pace}
        for pace in set(paces)
    ]
    optimizer = torch.optim.Adam(groups, fused=True)
    history = []
    for rate in track(rates, "Training"):
        value, slopes = direction()
        history.append(value)
        for parameter, slope in zip(trained, slopes, strict=True):
            parameter.grad = slope
        nn.utils.clip_grad_norm_(trained, 1.0)
        for group in optimizer.param_groups:
            group["lr"] = rate * group["pace"]
        optimizer.step()
        optimizer.zero_grad()
    return history


def gradient(
    runner: Runner, trained: Sequence[nn.Parameter], examples: Sequence[Example], loss: Loss
) -> Gradient:
    slopes = [torch.zeros_like(parameter) for parameter in trained]

    def accumulate(rows: Sequence[Example]) -> list[float]:
        total = loss(runner, runner.batch(rows)) / len(examples)
        # Added only when complete, so that a batch that runs out of memory is not counted twice.
        found = torch.autograd.grad(total, trained, materialize_grads=True)
        for slope, part in zip(slopes, found, strict=True):
            slope.add_(part)
        return [total.item()]

    for parameter in trained:
        parameter.requires_grad_(True)
    try:
        with torch.enable_grad():
            parts = ([examples[index] for index in group] for group in runner.groups(examples))
            return sum(sum(halving(accumulate, part)) for part in parts), slopes
    finally:
        for parameter in trained:
            parameter.requires_grad_(False)
