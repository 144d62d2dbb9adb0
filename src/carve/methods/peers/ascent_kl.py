"""GA+KL: ascent on the forget rows, while the retain rows stay near the input adapter."""

import torch
from torch import Tensor

from carve.adapter.factors import Factors
from carve.methods.peers.ascent import log_likelihood
from carve.methods.peers.two_sided import divergence, fine_tune, per_side, row_sum
from carve.methods.workbench import Workbench
from carve.model.batch import Batch
from carve.model.runner import Runner
from carve.model.train import Loss


def ascent_kl(
    bench: Workbench,
    factors: Factors,
    learning_rate: float = 4e-4,
    steps: int | None = None,
    weight: float = 1,
) -> Factors:
    drift = drift_from(bench.pre())
    loss = per_side(
        bench,
        log_likelihood,
        lambda runner, batch: weight * drift(runner, batch),
    )
    return fine_tune(bench, factors, loss, steps, learning_rate)


def drift_from(reference: Runner) -> Loss:
    def loss(runner: Runner, batch: Batch) -> Tensor:
        slots = batch.predicting()
        with torch.no_grad():
            before = reference.logits(batch, slots)
        return row_sum(divergence(runner.logits(batch, slots), before), batch)

    return loss
