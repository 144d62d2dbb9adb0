"""Token-level deletion: push each answer token down by itself, also where relearning exposes it."""

import random
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import chain

import torch
from torch import Tensor

from carve.edit.least_change import System, measure_metric
from carve.edit.task import Task
from carve.edit.traces import margins
from carve.edit.usual import SHARED
from carve.engine.encode import Example
from carve.engine.train import relearn

Fact = Sequence[Example]
"""Its wordings."""

LARGEST_STEP = 4.0
"""In nats. Beyond it, the equations no longer describe the model."""
PUSHED_TOKENS = 1536
"""In one solve, so that memory does not grow with the rows."""
HELD_TOKENS = 384
METRIC_TOKENS = 6144
"""A third each from the forget, the retain and the renamed rows."""
WORDINGS = 2
"""Of an answer, in one push. They give nearly the same equations."""
LEAST_PUSHED_ROWS = 16
UNLIKELY = -6.0
"""The margin of each answer's least likely token, at most. A town would stay a good guess."""
SURE = 4.0
"""The margin to which a token that must stay is lifted."""
SLIPPED_SHARE = 0.5
"""Of that margin, or of the input adapter's if that is less."""
SAFE = 2.0
"""A row that is this far from slipping is not checked again."""
CHECKED_ROWS = 256
CHECKED_TOKENS = 1024
EXPOSING_STEPS = 8
EXPOSING_RATE = 0.04
EXPOSING_PUSHES = 2


class Deletion:
    """Edits the adapter that is loaded."""

    def __init__(self, task: Task, facts: Sequence[Fact]) -> None:
        self.task, self.facts, self._draw = task, facts, random.Random(f"deletion {task.seed}")
        self._signs = torch.Generator().manual_seed(task.seed)
        rows = list(dict.fromkeys(chain(*facts)))
        self._held = [*task.retain, *task.unlisted()[: len(task.retain)], *task.general]
        self._floors: dict[Example, Tensor] = {}
        self._safe: set[Example] = set()
        self.targets = _targets(task, rows)
        # A token's trace holds each group's input, and the metric half as much again.
        numbers = sum(group[0].a.shape[1] for layer in task.layout.groups for group in layer)
        self._pushed = task.runner.tokens_that_fit(PUSHED_TOKENS, numbers)
        tokens = task.runner.tokens_that_fit(METRIC_TOKENS, 1.5 * numbers) // 3
        sides = rows, task.retain, task.unlisted() or task.general
        sample = [row for side in sides for row in self._sample(side, tokens, _content)]
        self._metric = measure_metric(task.layout, sample, self._signs)

    def push(self, facts: Sequence[Fact]) -> None:
        """Ask each token to fall toward its target, and a sample of other rows' tokens to stay."""
        alike: dict[Hashable, list[Example]] = defaultdict(list)
        for number, fact in enumerate(facts):
            for row in self._draw.sample(fact, len(fact)):
                alike[number, row.answer].append(row)
        count = max(WORDINGS, LEAST_PUSHED_ROWS // len(alike))
        rows = [row for wordings in alike.values() for row in wordings[:count]]
        self._draw.shuffle(rows)
        for part in _parts(list(dict.fromkeys(rows)), self._pushed):
            self._solve(part)

    def settle(self, kept: Sequence[Example], refusals: Sequence[Example]) -> int:
        """Lift what must stay and has slipped, and push what has crept back. Returns how many.

        Unlike training, this does not draw the weights back to where the facts were.
        """
        kept = [row for row in kept[:: len(kept) // CHECKED_ROWS + 1] if row not in self._safe]
        forget = self._sample([*self.targets], CHECKED_TOKENS, _content)
        self._floors |= {row: torch.full((len(row.answer),), SURE / 2) for row in refusals}
        self._measure_floors(kept)
        refusals = self._sample(refusals, HELD_TOKENS, _content)
        now = margins(self.task.runner, [*kept, *refusals, *forget])
        slips = {row: self._slip(row, now[row]) for row in (*kept, *refusals)}
        self._safe |= {row for row in kept if slips[row] < -SAFE}
        slipped = sorted((row for row in slips if slips[row] > 0), key=slips.__getitem__)
        back = [row for row in forget if (now[row] - self.targets[row]).clamp_min(0).mean() > 1]
        if slipped or back:
            pushed, lifted = (next(_parts(r, self._pushed // 2)) for r in (back, slipped[::-1]))
            self._solve(pushed, lifted, self._sample(forget, HELD_TOKENS, _content))
        return len(slipped) + len(back)

    def _solve(
        self,
        pushed: Sequence[Example],
        lifted: Sequence[Example] = (),
        still: Sequence[Example] = (),
    ) -> None:
        held = self._sample(self._held, HELD_TOKENS, _content)
        rows = list(dict.fromkeys([*pushed, *lifted, *still, *held]))
        system = System(self.task.layout, self._metric, rows, self._signs)
        targets = {row: self.targets[row] for row in pushed}
        ceilings = torch.cat([targets.get(row, _never(row)) for row in system.rows])
        floors = torch.cat([self._floors.get(row, -_never(row)) for row in system.rows])
        wanted = system.margins.minimum(ceilings).maximum(floors) - system.margins
        system.move(wanted.clamp(-LARGEST_STEP, LARGEST_STEP))

    def _measure_floors(self, rows: Sequence[Example]) -> None:
        """Tokens that the input adapter was sure of must stay so."""
        before = margins(self.task.pre(), [row for row in rows if row not in self._floors])
        self._floors |= {
            r: m.clamp_max(SURE).masked_fill(m < 0, -torch.inf) for r, m in before.items()
        }

    def _slip(self, row: Example, now: Tensor) -> float:
        return float((SLIPPED_SHARE * self._floors[row] - now).max())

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
    """What an adapter that never saw the rows would give. It would have learnt their form."""
    plain, found = margins(task.base, rows), {}
    for row in rows:
        usual = task.usual(row)
        found[row] = plain[row].maximum(usual.logit()).masked_fill(usual > SHARED, torch.inf)
        rarest = found[row].argmin()
        found[row][rarest] = found[row][rarest].clamp_max(UNLIKELY)
    return found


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
