"""Each answer token's margin, and how it depends on each site."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from carve.adapter.factors import Site
from carve.engine.batch import Batch
from carve.engine.encode import Example
from carve.engine.runner import Runner
from carve.engine.walk import Group, Layout

Seen = Callable[[Group, Tensor, Tensor], None]
"""Receives a group's input, and the slopes at its sites' inner activations side by side."""


def batch_margins(runner: Runner, batch: Batch) -> Tensor:
    """Each answer token's logit, less the log-sum-exp of the others.

    Unlike the likelihood's, its gradient does not vanish on a memorised row.
    """
    logits = runner.logits(batch, batch.predicting())
    targets = torch.tensor([token for row in batch.examples for token in row.answer])
    return _Margin.apply(logits, targets.to(logits.device)[:, None])


@torch.no_grad()
def margins(runner: Runner, rows: Sequence[Example]) -> dict[Example, Tensor]:
    def work(batch: Batch) -> list[Tensor]:
        return list(
            batch_margins(runner, batch).cpu().split([len(e.answer) for e in batch.examples])
        )

    return dict(zip(rows, runner.each_batch(rows, work, "Scoring"), strict=True))


class _Margin(torch.autograd.Function):
    """By hand, since autograd would keep four float32 copies of the logits."""

    @staticmethod
    def forward(context: Any, logits: Tensor, targets: Tensor) -> Tensor:
        own = logits.gather(1, targets).float()
        rivals = logits.scatter(1, targets, -torch.inf)
        top = rivals.amax(1, keepdim=True)
        shares = rivals.sub_(top).exp_()
        total = shares.sum(1, keepdim=True, dtype=torch.float32)
        context.save_for_backward(shares, total, targets)
        return (own - top - total.log())[:, 0]

    @staticmethod
    def backward(context: Any, slope: Tensor) -> tuple[Tensor, None]:
        shares, total, targets = context.saved_tensors
        found = shares * (-slope[:, None] / total).to(shares)
        return found.scatter_(1, targets, slope[:, None].to(shares)), None


def trace(layout: Layout, batch: Batch, slots: Tensor | None, signs: Tensor, seen: Seen) -> Tensor:
    """One forward and one backward pass. Returns the margins.

    The slopes are those of the margins' sum under random `signs`. At a token's own slot, the later
    tokens' share of them is then noise.
    """
    runner, groups = layout.runner, [group for layer in layout.groups for group in layer]
    slots = (batch.predicting() if slots is None else slots).to(runner.device)
    head, anchor = runner.model.get_output_embeddings(), torch.zeros((), requires_grad=True)
    states: dict[Site, Tensor] = {}
    slopes: dict[Site, Tensor] = {}

    def chosen(site: Site, values: Tensor) -> Tensor:
        rows = values.detach().flatten(0, -2)
        # The head is given the predicting slots alone.
        return rows[: len(signs)] if site.tap is head else rows[slots.to(rows.device)]

    def reduce(site: Site, slope: Tensor) -> None:
        slopes[site] = site.inner_slope(chosen(site, slope).float()).detach()

    def keep(site: Site, first: bool, _: nn.Module, inputs: Any, output: Tensor) -> Tensor:
        if first:
            states[site] = chosen(site, inputs[0])
        # The anchor draws the backward pass to here. Hooks let it free each slope as it goes.
        output = output.clone() if output.requires_grad else output + anchor
        if output.requires_grad:  # Not where the model turns gradients off, as in an indexer.
            output.register_hook(partial(reduce, site))
        return output

    with ExitStack() as hooks, torch.enable_grad():
        for group in groups:
            for site in group:
                hook = partial(keep, site, site is group[0])
                hooks.enter_context(site.tap.register_forward_hook(hook))
        found = batch_margins(runner, batch)
        torch.autograd.grad(found, anchor, signs.to(found))
    for group in groups:
        h = states.pop(group[0])
        own = (slopes.get(s, h.new_zeros(len(h), len(s.a), dtype=torch.float32)) for s in group)
        seen(group, h, torch.cat(list(own), 1))
    return found.detach()
