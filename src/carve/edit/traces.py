"""Each answer token's margin, and how it depends on each site."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any

import torch
from torch import Tensor, nn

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
    passed: dict[nn.Module, tuple[Tensor, Tensor]] = {}

    def keep(module: nn.Module, inputs: tuple[Tensor, ...], output: Tensor) -> Tensor:
        passed[module] = inputs[0].detach(), output.requires_grad_()
        return output.clone()  # Some models write into it.

    with ExitStack() as hooks, torch.enable_grad():
        for site in (site for group in groups for site in group):
            hooks.enter_context(site.tap.register_forward_hook(keep))
        found = batch_margins(runner, batch)
        outputs = [output for _, output in passed.values()]
        slopes = torch.autograd.grad(found, outputs, signs.to(found), materialize_grads=True)
    slope_of, head = dict(zip(passed, slopes, strict=True)), runner.model.get_output_embeddings()
    slots = batch.predicting() if slots is None else slots
    for group in groups:
        # The head is given the predicting slots alone.
        at = torch.arange(len(found)) if group[0].tap is head else slots
        states, *own = (
            each.flatten(0, -2).index_select(0, at.to(each.device))
            for each in (passed[group[0].tap][0], *(slope_of[site.tap] for site in group))
        )
        inner = (site.inner_slope(d.float()) for site, d in zip(group, own, strict=True))
        seen(group, states, torch.cat(list(inner), 1))
    return found.detach()
