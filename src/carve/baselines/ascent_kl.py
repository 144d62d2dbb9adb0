"""GA+KL: ascent on the forget rows, while the retain rows stay near the input adapter."""

import torch
from torch import Tensor

from carve.adapter.factors import Factors
from carve.baselines.ascent import log_likelihood
from carve.baselines.two_sided import divergence, fine_tune, per_side, row_sum
from carve.edit.task import Task
from carve.engine.batch import Batch
from carve.engine.runner import Runner
from carve.engine.train import Loss


def ascent_kl(
    task: Task,
    factors: Factors,
    learning_rate: float = 4e-4,
    steps: int | None = None,
    weight: float = 1,
) -> Factors:
    drift = drift_from(task.pre())
    loss = per_side(
        task,
        log_likelihood,
        lambda runner, batch: weight * drift(runner, batch),
    )
    return fine_tune(task, factors, loss, steps, learning_rate)


def drift_from(reference: Runner) -> Loss:
    def loss(runner: Runner, batch: Batch) -> Tensor:
        slots = batch.predicting()
        with torch.no_grad():
            before = reference.logits(batch, slots)
        return row_sum(divergence(runner.logits(batch, slots), before), batch)

    return loss
