"""A forward pass that also gives some layers' outputs."""

from __future__ import annotations

from contextlib import ExitStack

import torch
from torch import Tensor

from carve.model.batch import Batch
from carve.model.runner import Runner


def logits_and_states(
    runner: Runner, batch: Batch, *layers: int, slots: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """The states are [layers, slots, width]; by default at the slots that predict the answers."""
    predicting, seen = batch.predicting(), []
    with ExitStack() as hooks:
        for layer in (runner.layers[index] for index in layers):
            hooks.enter_context(layer.register_forward_hook(lambda *call: seen.append(call[2])))
        logits = runner.logits(batch, predicting)
    outputs = (output[0] if isinstance(output, tuple) else output for output in seen)
    states = torch.cat([output.to(logits.device) for output in outputs])
    return logits, states[:, (predicting if slots is None else slots).to(logits.device)].float()
