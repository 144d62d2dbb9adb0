"""SimNPO: NPO without a reference model, on the loss per token (Fan et al. 2024)."""

from torch import Tensor
from torch.nn.functional import logsigmoid

from carve.adapter.factors import Factors
from carve.baselines.two_sided import fine_tune, with_retain_likelihood
from carve.edit.task import Task


def simnpo(
    task: Task,
    factors: Factors,
    learning_rate: float = 1e-3,
    steps: int | None = None,
    beta: float = 4.5,
    delta: float = 0,
    weight: float = 0.125,
) -> Factors:
    loss = with_retain_likelihood(task, lambda _, now: weight * simnpo_term(now, beta, delta))
    return fine_tune(task, factors, loss, steps, learning_rate)


def simnpo_term(log_probs: Tensor, beta: float, delta: float) -> Tensor:
    return -2 / beta * logsigmoid(beta * (-log_probs.mean() - delta))
