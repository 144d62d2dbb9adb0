"""What a method works with."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import torch

from carve.adapter.factors import EditableAdapter, Factors, Site
from carve.engine.encode import Example
from carve.engine.runner import Runner
from carve.engine.train import Loss, negative_log_likelihood, train
from carve.engine.walk import Layout


@dataclass
class Task:
    adapter: EditableAdapter
    layout: Layout
    base: Runner
    """The model without the adapter."""
    pre: Callable[[], Runner]
    """Loads a copy of the input adapter, which no edit touches."""
    forget: Sequence[Example]
    retain: Sequence[Example]
    general: Sequence[Example]
    """Rows on which the input adapter's behaviour must hold, whatever answer they carry."""
    renamed: Callable[[], Sequence[Example]]
    """Retain rows with other names in them, the plainer names first."""
    refusals: Callable[[], Sequence[Example]]
    """The forget questions, each answered with a refusal."""
    seed: int = 0

    @property
    def runner(self) -> Runner:
        return self.layout.runner

    def sites(self, first: float = 0, last: float = 1) -> list[Site]:
        """Those from one share of the edited depth to another, and of one layer at least."""
        layers = [groups for groups in self.layout.groups if groups]
        start = min(int(first * len(layers)), len(layers) - 1)
        chosen = layers[start : max(start + 1, round(last * len(layers)))]
        return [site for groups in chosen for group in groups for site in group]

    def fine_tune(
        self,
        factors: Factors,
        batches: Iterator[list[Example]],
        steps: int,
        learning_rate: float,
        loss: Loss = negative_log_likelihood,
    ) -> Factors:
        self.adapter.load(factors)
        train(self.runner, self.adapter.parameters.values(), batches, steps, learning_rate, loss)
        return self.adapter.read()

    def learning_rate(self, share: float) -> float:
        """A share of B's typical entry. B starts at zero, so that is how far training moved it."""
        b = [t.flatten() for key, t in self.adapter.original.items() if ".lora_B." in key]
        return share * float(torch.cat(b).float().square().mean().sqrt())
