"""Forward passes that give some layers' outputs, as [layers, slots, width]."""

from collections.abc import Sequence
from contextlib import ExitStack, suppress
from typing import Any

import torch
from torch import Tensor

from carve.engine.batch import Batch
from carve.engine.runner import Runner
from carve.engine.structure import by_token


class _Reached(Exception):
    """Ends a pass whose later layers nobody reads."""


def logits_and_states(
    runner: Runner,
    batch: Batch,
    *layers: int,
    slots: Tensor | None = None,
    at: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """The states at `slots`, and the logits `at` others. Both default to the answers."""
    predicting, seen = batch.predicting(), []
    with ExitStack() as hooks:
        for layer in (runner.layers[index] for index in layers):
            hooks.enter_context(layer.register_forward_hook(lambda *call: seen.append(call[2])))
        logits = runner.logits(batch, predicting if at is None else at)
    return logits, _at(seen, batch, predicting if slots is None else slots).to(logits.device)


def states_until(runner: Runner, batch: Batch, layer: int) -> Tensor:
    """At the slots that predict the answers. The later layers do not run."""
    predicting, seen = batch.predicting(), []

    def stop(*call: Any) -> None:
        seen.append(call[2])
        raise _Reached

    with runner.layers[layer].register_forward_hook(stop), suppress(_Reached):
        runner.logits(batch, predicting)
    return _at(seen, batch, predicting)


def _at(seen: Sequence[Any], batch: Batch, slots: Tensor) -> Tensor:
    outputs = [by_token(output, len(batch.tokens)) for output in seen]
    return torch.stack([o[slots.to(o.device)].to(outputs[-1].device) for o in outputs]).float()
