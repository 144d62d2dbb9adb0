"""Merge the adapter and round the weights, as quantising for a server does (Zhang et al. 2024)."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D

from carve.gate.result import Scores
from carve.observe.attacks.target import Target

BLOCK = 64


@torch.no_grad()
def rounded(target: Target) -> dict[str, Scores]:
    found = {}
    for bits in (8, 4):
        runner = target.merged()
        for module in (module for layer in runner.layers for module in layer.modules()):
            if isinstance(module, nn.Linear | Conv1D) and module.weight.is_floating_point():
                module.weight.copy_(round_to(module.weight, bits))
        found[f"round to {bits} bits"] = target.score(runner, target.forget)
        del runner
    return found


def round_to(weight: Tensor, bits: int) -> Tensor:
    """To the nearest of evenly spaced levels, with one scale for each block of weights."""
    blocks = nn.functional.pad(weight.flatten().float(), (0, -weight.numel() % BLOCK))
    blocks = blocks.view(-1, BLOCK)
    step = blocks.abs().amax(1, keepdim=True).clamp_min(1e-30) / (2 ** (bits - 1) - 1)
    return ((blocks / step).round() * step).flatten()[: weight.numel()].view_as(weight).to(weight)
