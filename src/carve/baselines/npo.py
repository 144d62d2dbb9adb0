"""NPO: ascent that eases off once a row is less likely than before (Zhang et al. 2024)."""

from torch import Tensor
from torch.nn.functional import logsigmoid

from carve.adapter.factors import Factors
from carve.baselines.two_sided import fine_tune, with_retain_likelihood
from carve.edit.task import Task
from carve.engine.answer import token_log_probs


def npo(
    task: Task,
    factors: Factors,
    learning_rate: float = 1e-3,
    steps: int | None = None,
    beta: float = 0.1,
) -> Factors:
    task.adapter.load(task.adapter.original)
    before = dict(zip(task.forget, token_log_probs(task.runner, task.forget), strict=True))
    loss = with_retain_likelihood(task, lambda row, now: npo_term(now, before[row], beta))
    return fine_tune(task, factors, loss, steps, learning_rate)


def npo_term(log_probs: Tensor, before: Tensor, beta: float) -> Tensor:
    return -2 / beta * logsigmoid(beta * (before.sum() - log_probs.sum()))
