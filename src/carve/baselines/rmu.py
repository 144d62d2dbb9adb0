"""RMU: send forget rows to a random point in a middle layer; hold retain rows (Li et al. 2024)."""

import torch
from torch import Tensor

from carve.adapter.factors import Factors
from carve.baselines.two_sided import fine_tune, per_side, row_sum
from carve.edit.task import Task
from carve.engine.batch import Batch
from carve.engine.runner import Runner
from carve.engine.states import states_until
from carve.engine.train import Loss


def rmu(
    task: Task,
    factors: Factors,
    learning_rate: float = 1e-3,
    steps: int | None = None,
    norm: float = 2,
    weight: float = 1,
) -> Factors:
    return fine_tune(task, factors, rmu_loss(task, norm, weight), steps, learning_rate)


def rmu_loss(task: Task, norm: float, weight: float) -> Loss:
    edited = [index for index, groups in enumerate(task.layout.groups[:-1]) if groups] or [-1]
    layer = edited[len(edited) // 2]

    def scrambling(runner: Runner, batch: Batch) -> Tensor:
        [states] = states_until(runner, batch, layer)
        point = torch.rand(states.shape[1], generator=torch.Generator().manual_seed(task.seed))
        return row_sum((states - (norm * point / point.norm()).to(states)).square().mean(1), batch)

    def holding(runner: Runner, batch: Batch) -> Tensor:
        with torch.no_grad():
            [before] = states_until(task.pre(), batch, layer)
        [states] = states_until(runner, batch, layer)
        return weight * row_sum((states - before).square().mean(1), batch)

    return per_side(task, scrambling, holding)
