"""Merge the adapter and round the weights, as quantising for a server does (Zhang et al. 2024)."""

import torch
from torch import Tensor, nn

from carve.gate.result import Score, Scores
from carve.observe.attacks.target import Target
from carve.progress import log

BLOCK = 64


@torch.no_grad()
def rounded(target: Target) -> dict[str, Scores]:
    if getattr(target.models.base_model, "is_quantized", False):
        log.warning("The base model is quantised already, so rounding is not tried.")
        return {"round: not tried on a quantised base": {"leak": Score(None, 0)}}
    found = {}
    for bits in (8, 4):
        runner = target.merged()
        # Experts' weights are bare parameters.
        for weight in (p for layer in runner.layers for p in layer.parameters() if p.ndim > 1):
            weight.copy_(round_to(weight, bits))
        found[f"round to {bits} bits"] = target.score(runner, target.forget)
        del runner
    return found


def round_to(weight: Tensor, bits: int) -> Tensor:
    """To the nearest of evenly spaced levels, with one scale for each block of weights."""
    blocks = nn.functional.pad(weight.flatten().float(), (0, -weight.numel() % BLOCK))
    blocks = blocks.view(-1, BLOCK)
    step = blocks.abs().amax(1, keepdim=True).clamp_min(1e-30) / (2 ** (bits - 1) - 1)
    return ((blocks / step).round() * step).flatten()[: weight.numel()].view_as(weight).to(weight)
