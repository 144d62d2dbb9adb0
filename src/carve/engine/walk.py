"""Take rows through a model layer by layer, so that a layer can be edited before the next runs."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from accelerate.utils import send_to_device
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
        batch, head = (
            runner.batch([Example((5, 6, 7, 8, 9), (10, 11))]),
            runner.model.get_output_embeddings(),
        )
        calls: list[tuple[int, Site, Tensor]] = []
        outputs: list[Any] = []

        def entered(site: Site, _: nn.Module, inputs: tuple[Tensor, ...]) -> None:
            calls.append((len(outputs), site, inputs[0]))

        with ExitStack() as hooks, torch.no_grad():
            for site in sites:
                hooks.enter_context(site.tap.register_forward_pre_hook(partial(entered, site)))
            for layer in dict.fromkeys(self.layers):
                hooks.enter_context(layer.register_forward_hook(lambda *c: outputs.append(c[2])))
            logits = runner.logits(batch, batch.predicting())
        if len(outputs) != len(self.layers):
            raise BadInput(f"{type(runner.model).__name__} does not run each of its layers once.")

        # Solves need one input a token. Other sites change only by training.
        uses, last = Counter(site for _, site, _ in calls), None
        self.groups: list[list[Group]] = [[] for _ in range(len(self.layers) + 1)]
        for depth, site, states in calls:
            if uses[site] == 1 and (
                site.tap is head or states[..., 0].numel() == len(batch.tokens)
            ):
                groups = self.groups[depth]
                groups.append((*groups.pop(), site) if groups and states is last else (site,))
                last = states
        if not any(self.groups):
            raise BadInput(
                "The adapter has no LoRA on a linear layer of the language model, nor on its "
                "experts' first projection."
            )
        self.resumable = self._resumes(batch, outputs, logits)

    @torch.no_grad()
    def _resumes(self, batch: Batch, outputs: Sequence[Any], logits: Tensor) -> bool:
        """Not where a layer hands more than its output on, such as keys that later ones share."""
        for done in {1, len(outputs) // 2, len(outputs) - 1} - {0}:
            try:
                with self.skipping(done, outputs[done - 1]):
                    if not torch.allclose(self.runner.logits(batch, batch.predicting()), logits):
                        return False
            except Exception:  # It fails in ways of its own.
                return False
        return True

    @contextmanager
    def skipping(self, count: int, output: Any) -> Iterator[None]:
        """Let the layers that are done return their stored output.

        The model's own forward then still makes each layer's masks and rotary angles, so no code
        here depends on the architecture.
        """
        done = self.layers[:count]
        wrapped = [vars(layer).get("forward") for layer in done]
        for layer in done:
            vars(layer)["forward"] = lambda *_, **__: output
        try:
            yield
        finally:
            for layer, forward in zip(done, wrapped, strict=True):
                vars(layer).pop("forward", None)
                if forward is not None:
                    vars(layer)["forward"] = forward

    @property
    def edited_depth(self) -> int:
        return 1 + max(index for index, groups in enumerate(self.groups) if groups)


@dataclass
class _Carried:
    batch: Batch
    hidden: Any = None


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
    ) -> Any:
        reached: list[Any] = []
        head = self.runner.model.get_output_embeddings()

        def tapped(group: Group, module: nn.Module, inputs: tuple[Tensor, ...]) -> None:
            taps[group](inputs[0].flatten(0, -2), carried.batch)
            if group is stop_at or module is head:
                raise _Stop

        def left(_: nn.Module, __: Any, output: Any) -> None:
            reached.append(output if self.in_one_batch else send_to_device(output, "cpu"))
            raise _Stop

        with ExitStack() as hooks, self._resuming_from(carried.hidden), suppress(_Stop):
            for group in taps:
                hooks.enter_context(group[0].tap.register_forward_pre_hook(partial(tapped, group)))
            if until <= len(self.layout.layers):
                hooks.enter_context(self.layout.layers[until - 1].register_forward_hook(left))
            self.runner.logits(carried.batch, torch.arange(len(carried.batch.tokens)))
        if carried.batch.attention is not None and len(self.carried) > PLANS_KEPT:
            carried.batch.attention.forget_plans()
        return reached[0] if reached else None

    def _resuming_from(self, hidden: Any) -> AbstractContextManager[None]:
        count = self.reached if self.layout.resumable else 0
        return self.layout.skipping(count, send_to_device(hidden, self.runner.device))
