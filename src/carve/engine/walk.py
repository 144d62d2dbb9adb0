"""Take rows through a model layer by layer, so that a layer can be edited before the next runs."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from carve.adapter.factors import Site
from carve.engine.batch import Batch
from carve.engine.encode import Example
from carve.engine.runner import Runner
from carve.errors import BadInput

Group = tuple[Site, ...]
"""Sites that read the same input, such as gate and up, or q, k and v."""
Tap = Callable[[Tensor, Batch], None]
"""Receives a group's input for each slot of a batch, as [slots, width]."""
PLANS_KEPT = 16
"""Beyond this many batches, their attention masks would outweigh the hidden states."""


class _Stop(Exception):
    """Ends a forward pass that has gone far enough."""


class Layout:
    """A model's layers, and the sites in each, found by watching one forward pass.

    The last entry of `groups` is for what follows the layers: the output head.
    """

    def __init__(self, runner: Runner, sites: Sequence[Site]) -> None:
        self.runner, self.layers = runner, runner.layers
        self.groups: list[list[Group]] = [[]]
        self.returns_tuple = False
        previous: list[Tensor] = []

        def entered(site: Site, _: nn.Module, inputs: tuple[Tensor, ...]) -> None:
            shared = self.groups[-1] and inputs[0] is previous[0]
            self.groups[-1].append((*self.groups[-1].pop(), site) if shared else (site,))
            previous[:] = inputs[:1]

        def left(_: nn.Module, __: Any, output: Any) -> None:
            self.returns_tuple = isinstance(output, tuple)
            self.groups.append([])

        with ExitStack() as hooks, torch.no_grad():
            for site in sites:
                hooks.enter_context(site.module.register_forward_pre_hook(partial(entered, site)))
            for layer in self.layers:
                hooks.enter_context(layer.register_forward_hook(left))
            batch = runner.batch([Example((5, 6), (7,))])
            runner.logits(batch, batch.predicting())
        if not any(self.groups):
            raise BadInput("The adapter has no LoRA on a linear layer of the language model.")

    @property
    def edited_depth(self) -> int:
        return 1 + max(index for index, groups in enumerate(self.groups) if groups)


@dataclass
class _Carried:
    batch: Batch
    hidden: Tensor | None = None


class Walk:
    """Holds one hidden state a token between layers: in main memory, if there are many."""

    def __init__(self, layout: Layout, examples: Sequence[Example], whole: bool = False) -> None:
        """With `whole`, rows that are few enough all go into one batch."""
        self.layout, self.runner = layout, layout.runner
        self.reached = 0
        groups = list(self.runner.groups(examples, self.runner.most_tokens if whole else None))
        if len(groups) > 1:
            groups = list(self.runner.groups(examples))
        self.carried = [_Carried(self.runner.batch([examples[i] for i in g])) for g in groups]

    @property
    def in_one_batch(self) -> bool:
        return len(self.carried) == 1

    def observe(self, taps: Mapping[Group, Tap], until: int) -> None:
        """Feed the taps from the layers before `until`, and stay where we are."""
        for carried in self.carried:
            self._run(carried, taps, until, stop_at=list(taps)[-1])

    def advance(self, taps: Mapping[Group, Tap], until: int) -> None:
        """Move on to layer `until`. A tap may edit its sites, before they run."""
        for carried in self.carried if taps or until < self.layout.edited_depth else []:
            carried.hidden = self._run(carried, taps, until, stop_at=None)
        self.reached = until

    @torch.no_grad()
    def _run(
        self, carried: _Carried, taps: Mapping[Group, Tap], until: int, stop_at: Group | None
    ) -> Tensor | None:
        reached: list[Tensor] = []
        head = self.runner.model.get_output_embeddings()

        def tapped(group: Group, module: nn.Module, inputs: tuple[Tensor, ...]) -> None:
            taps[group](inputs[0].flatten(0, -2), carried.batch)
            if group is stop_at or module is head:
                raise _Stop

        def left(_: nn.Module, __: Any, output: Any) -> None:
            hidden = output[0] if self.layout.returns_tuple else output
            reached.append(hidden if self.in_one_batch else hidden.cpu())
            raise _Stop

        with ExitStack() as hooks, self._resuming_from(carried.hidden), suppress(_Stop):
            for group in taps:
                hooks.enter_context(
                    group[0].module.register_forward_pre_hook(partial(tapped, group))
                )
            if until <= len(self.layout.layers):
                hooks.enter_context(self.layout.layers[until - 1].register_forward_hook(left))
            self.runner.logits(carried.batch, torch.arange(len(carried.batch.tokens)))
        if carried.batch.attention is not None and len(self.carried) > PLANS_KEPT:
            carried.batch.attention.forget_plans()
        return reached[0] if reached else None

    @contextmanager
    def _resuming_from(self, hidden: Tensor | None) -> Iterator[None]:
        """Let the layers that are done return their stored output.

        The model's own forward then still makes each layer's masks and rotary angles, so no code
        here depends on the architecture.
        """
        done = self.layout.layers[: self.reached]
        stored = None if hidden is None else hidden.to(self.runner.device)
        output = (stored, None) if self.layout.returns_tuple else stored
        wrapped = [vars(layer).get("forward") for layer in done]
        for layer in done:
            vars(layer)["forward"] = lambda *_, **__: output
        try:
            yield
        finally:
            for layer, forward in zip(done, wrapped, strict=True):
                del vars(layer)["forward"]
                if forward is not None:
                    vars(layer)["forward"] = forward
