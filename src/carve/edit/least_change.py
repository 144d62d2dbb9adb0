"""The least change to A that moves each token's margin by a given amount.

To first order, a margin moves by Σ gᵀ·ΔA·h over the sites, with h a site's input and g the margin's
slope at its inner activation. "Least" is in a K-FAC metric, in which directions that many tokens
use are costly. No shared switch is cheap then, and each memory has to go by itself.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor

from carve.edit.moments import Moments
from carve.edit.traces import trace
from carve.engine.batch import round_up
from carve.engine.encode import Example
from carve.engine.walk import Group, Layout
from carve.progress import track

RIDGE = 0.1
DAMPING = 0.1
ITERATIONS = 5
Linear = Callable[[Tensor], Tensor]


@dataclass(frozen=True)
class GroupMetric:
    """The inverse second moments of h and of g."""

    inputs: Linear
    slopes: Tensor


Metric = dict[Group, GroupMetric]


def random_signs(count: int, generator: torch.Generator) -> Tensor:
    return torch.randint(0, 2, (count,), generator=generator) * 2.0 - 1


def _batches(layout: Layout, rows: Sequence[Example]) -> list[list[int]]:
    """Half the usual size: the traces are held beside the backward pass's activations."""
    return list(layout.runner.groups(rows, layout.runner.batch_tokens // 2))


@torch.no_grad()
def measure_metric(layout: Layout, rows: Sequence[Example], generator: torch.Generator) -> Metric:
    runner, first = layout.runner, dict[Group, Tensor]()
    frugal = partial(Moments, frugal=True)
    moments = {group: (frugal(), frugal()) for layer in layout.groups for group in layer}

    def gather(weights: Tensor, group: Group, h: Tensor, g: Tensor) -> None:
        if len(h) == len(weights):
            first[group], h, g = h[:1].float(), h * weights.to(h), g[1:]
        for own, part in zip(moments[group], (h, g), strict=True):
            own.add(part)

    for indices in track(_batches(layout, rows), "Measuring"):
        batch = runner.batch([rows[index] for index in indices])
        slots, uses = batch.select(lambda _: slice(-1)).unique(return_counts=True)
        # A slot that rows share stands for each of them. The first is held still instead.
        weights = (uses * (slots > 0)).sqrt()[:, None].to(runner.device)
        signs = random_signs(len(batch.predicting()), generator)
        trace(layout, batch, slots, signs, partial(gather, weights))

    found = {}
    for group in track(list(moments), "Inverting"):
        inputs, slopes = moments.pop(group)
        inverse = slopes.inverse(RIDGE)
        identity = torch.eye(inverse.width, device=inverse.device)
        found[group] = GroupMetric(_sparing(first.get(group), inputs), inverse(identity))
    return found


def _sparing(fixed: Tensor | None, moments: Moments) -> Linear:
    """No step moves `fixed`: the first token's states are huge, and every row attends to it."""
    inverse = moments.inverse(RIDGE)
    if fixed is None:
        return inverse
    fixed = fixed.to(inverse.device)
    pulled = inverse(fixed.T)
    pulled /= (fixed @ pulled).clamp_min(1e-30).sqrt()
    return lambda vectors: inverse(vectors) - pulled @ (pulled.T @ vectors)


class System:
    """One linear equation a token, for the adapter as it is loaded."""

    @torch.no_grad()
    def __init__(
        self, layout: Layout, metric: Metric, rows: Sequence[Example], generator: torch.Generator
    ) -> None:
        runner, margins = layout.runner, []
        self.metric, self.generator, self._device = metric, generator, runner.device
        self.rows: list[Example] = []
        """In the order of the equations."""
        parts: dict[Group, list[tuple[Tensor, Tensor]]] = {}

        def gather(signs: Tensor, group: Group, h: Tensor, g: Tensor) -> None:
            parts.setdefault(group, []).append((h, g * signs[:, None].to(g)))

        for indices in track(_batches(layout, rows), "Tracing"):
            batch = runner.batch([rows[index] for index in indices])
            signs = random_signs(len(batch.predicting()), generator)
            seen = partial(gather, signs.to(runner.device))
            margins.append(trace(layout, batch, None, signs, seen).cpu())
            self.rows += batch.examples
        self.margins = torch.cat(margins)
        self.traces = {
            group: tuple(map(_joined, zip(*parts.pop(group), strict=True))) for group in list(parts)
        }

    @torch.no_grad()
    def move(self, wanted: Tensor) -> None:
        """By conjugate gradients, with the diagonal as preconditioner. They need no model pass."""
        wanted = wanted.to(self._device)
        diagonal = self._total(map(self._diagonal, self.traces))
        signs = random_signs(len(wanted), self.generator).to(wanted)
        diagonal *= signs @ self._effect(signs) / diagonal.sum()
        ridge = DAMPING * diagonal.median()
        weights, left = torch.zeros_like(wanted), wanted.clone()
        direction = left / (diagonal + ridge)
        size = left @ direction
        for _ in track(range(ITERATIONS), "Solving"):
            moved = self._effect(direction) + ridge * direction
            step = size / (direction @ moved).clamp_min(1e-30)
            weights, left = weights + step * direction, left - step * moved
            size, last = left @ (left / (diagonal + ridge)), size
            direction = left / (diagonal + ridge) + size / last.clamp_min(1e-30) * direction
        for group in self.traces:
            changes = self._change(group, weights).split([len(site.a) for site in group])
            for site, change in zip(group, changes, strict=True):
                site.set_a(site.a + change.to(site.a))

    def _change(self, group: Group, weights: Tensor) -> Tensor:
        (h, g), metric = self.traces[group], self.metric[group]
        weighted = g * torch.nn.functional.pad(weights, (0, len(g) - len(weights))).to(g)[:, None]
        slope = (weighted.T.to(h) @ h).to(metric.slopes)
        return metric.slopes @ metric.inputs(slope.T).T

    def _effect(self, weights: Tensor) -> Tensor:
        effects = (
            ((h @ self._change(group, weights).T.to(h)) * g).sum(1)
            for group, (h, g) in self.traces.items()
        )
        return self._total(effects)[: len(weights)]

    def _total(self, parts: Iterable[Tensor]) -> Tensor:
        return torch.stack([part.to(self._device) for part in parts]).sum(0)

    def _diagonal(self, group: Group) -> Tensor:
        """Up to a factor, and as if the inputs' inverse were a multiple of the identity."""
        (h, g), count = self.traces[group], len(self.margins)
        norms = torch.linalg.vector_norm(h[:count], dim=1, dtype=torch.float32).square()
        sizes = norms / norms.mean().clamp_min(1e-30) * h.shape[1]
        return sizes * ((g @ self.metric[group].slopes.to(g)) * g).sum(1)[:count]


def _joined(parts: Sequence[Tensor]) -> Tensor:
    """Filled up to one of a few lengths, since kernels are compiled for each shape."""
    count = sum(map(len, parts))
    return torch.cat([*parts, parts[0].new_zeros(round_up(count, 128) - count, parts[0].shape[1])])
