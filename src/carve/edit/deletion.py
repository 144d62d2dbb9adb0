"""Token-level deletion: push each answer token down by itself, also where relearning exposes it."""

from __future__ import annotations

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import chain, pairwise

import torch
from torch import Tensor

from carve.edit.least_change import System, measure_metric
from carve.edit.task import Task
from carve.edit.traces import margins
from carve.engine.encode import Example
from carve.engine.train import relearn

Fact = Sequence[Example]
"""Its wordings."""

LARGEST_STEP = 4.0
"""In nats. Beyond it, the equations no longer describe the model."""
PUSHED_TOKENS = 1536
"""In one solve, so that memory does not grow with the rows."""
HELD_TOKENS = 384
METRIC_TOKENS = 2048
"""From each of the forget, the retain and the renamed rows."""
WORDINGS = 2
"""Of an answer, in one push. They give nearly the same equations."""
EXPOSING_STEPS = 8
EXPOSING_RATE = 0.04
EXPOSING_PUSHES = 2


class Deletion:
    """Edits the adapter that is loaded."""

    def __init__(self, task: Task, facts: Sequence[Fact]) -> None:
        self.task, self.facts, self._draw = task, facts, random.Random(f"deletion {task.seed}")
        self._signs = torch.Generator().manual_seed(task.seed)
        rows = list(dict.fromkeys(chain(*facts)))
        self._held = [*task.retain, *task.renamed()[: len(task.retain)], *task.general]
        self.targets = _targets(task, rows)
        sides = rows, task.retain, task.renamed() or task.general
        sample = [row for side in sides for row in self._sample(side, METRIC_TOKENS, _content)]
        self._metric = measure_metric(task.layout, sample, self._signs)

    def push(self, facts: Sequence[Fact]) -> None:
        """Ask each token to fall toward its target, and a sample of other rows' tokens to stay."""
        alike: dict[Hashable, list[Example]] = defaultdict(list)
        for number, fact in enumerate(facts):
            for row in self._draw.sample(fact, len(fact)):
                alike[number, row.answer].append(row)
        rows = [row for wordings in alike.values() for row in wordings[:WORDINGS]]
        self._draw.shuffle(rows)
        for part in _parts(list(dict.fromkeys(rows)), PUSHED_TOKENS):
            held = self._sample(self._held, HELD_TOKENS, _content)
            system = System(self.task.layout, self._metric, [*part, *held], self._signs)
            targets = [self.targets.get(row, _never(row)) for row in system.rows]
            system.move((torch.cat(targets) - system.margins).clamp(-LARGEST_STEP, 0))

    def cycle(self, leak: Callable[[Sequence[Fact]], float]) -> float:
        """Relearn each half of the facts, and push the other half where it has come back.

        Returns the mean `leak` that the relearning exposed.
        """
        order = self._draw.sample(self.facts, len(self.facts))
        halves = order[::2], order[1::2]
        found = [self._expose(shown, hidden, leak) for shown, hidden in (halves, halves[::-1])]
        return sum(found) / 2

    def _expose(
        self, shown: Sequence[Fact], hidden: Sequence[Fact], leak: Callable[[Sequence[Fact]], float]
    ) -> float:
        """The push is kept, and the relearning is thrown away."""
        task, trained = self.task, list(self.task.adapter.parameters.values())
        # A single fact has no other half. Retain rows expose it too, if less.
        rows, hidden = list(chain(*shown)) if shown and hidden else task.retain, hidden or shown
        start = [parameter.detach().clone() for parameter in trained]
        rate, seed = task.learning_rate(EXPOSING_RATE), self._draw.randrange(2**31)
        relearn(task.runner, trained, rows, EXPOSING_STEPS, rate, seed)
        undo = [before - now.detach() for before, now in zip(start, trained, strict=True)]
        exposed = leak(hidden)
        for _ in range(EXPOSING_PUSHES):
            self.push(hidden)
        for parameter, change in zip(trained, undo, strict=True):
            parameter.data += change
        return exposed

    def _sample(
        self, rows: Sequence[Example], tokens: int, size: Callable[[Example], int]
    ) -> list[Example]:
        return next(_parts(self._draw.sample(rows, min(len(rows), tokens)), tokens, size))


def _targets(task: Task, rows: Sequence[Example]) -> dict[Example, Tensor]:
    """What an adapter that never saw the rows would give: the base model's margins.

    Such an adapter too would copy from the question, and phrase its answer as retain answers do.
    """
    following: dict[int, Counter[int]] = defaultdict(Counter)
    for tokens in {(row.prompt[-1], *row.answer) for row in task.retain}:
        for before, token in pairwise(tokens):
            following[before][token] += 1

    def shared(row: Example) -> Tensor:
        copied = set(pairwise(row.prompt))
        return torch.tensor(
            [
                (before, token) in copied
                or 2 * following[before][token] > following[before].total() + 1
                for before, token in pairwise((row.prompt[-1], *row.answer))
            ]
        )

    plain = margins(task.base, rows)
    return {row: plain[row].masked_fill(shared(row), torch.inf) for row in rows}


def _never(row: Example) -> Tensor:
    """A target that asks for no fall."""
    return torch.full((len(row.answer),), torch.inf)


def _content(row: Example) -> int:
    return len(row) - row.preamble


def _parts(
    rows: Sequence[Example], tokens: int, size: Callable[[Example], int] = lambda e: len(e.answer)
) -> Iterator[list[Example]]:
    part, filled = list[Example](), 0
    for row in rows:
        if part and filled + size(row) > tokens:
            yield part
            part, filled = [], 0
        part.append(row)
        filled += size(row)
    yield part
