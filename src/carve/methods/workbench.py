"""What a method works with."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import torch

from carve.adapter.factors import EditableAdapter
from carve.model.encode import Example
from carve.model.runner import Runner
from carve.model.walk import Layout


@dataclass
class Workbench:
    adapter: EditableAdapter
    layout: Layout
    base: Runner
    """The model without the adapter."""
    forget: Sequence[Example]
    retain: Sequence[Example]
    general: Sequence[Example]
    seed: int = 0

    @property
    def runner(self) -> Runner:
        return self.layout.runner

    def learning_rate(self, share: float) -> float:
        """A share of B's typical entry. B starts at zero, so that is how far training moved it."""
        b = [t.flatten() for key, t in self.adapter.original.items() if ".lora_B." in key]
        return share * float(torch.cat(b).float().square().mean().sqrt())
