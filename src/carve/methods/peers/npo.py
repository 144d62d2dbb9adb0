"""NPO: ascent that eases off once a row is less likely than before (Zhang et al. 2024)."""

from torch import Tensor
from torch.nn.functional import logsigmoid

from carve.adapter.factors import Factors
from carve.methods.peers.two_sided import fine_tune, with_retain_likelihood
from carve.methods.workbench import Workbench
from carve.model.answer import token_log_probs


def npo(
    bench: Workbench,
    factors: Factors,
    learning_rate: float = 1e-3,
    steps: int | None = None,
    beta: float = 0.1,
) -> Factors:
    bench.adapter.load(bench.adapter.original)
    before = dict(zip(bench.forget, token_log_probs(bench.runner, bench.forget), strict=True))
    loss = with_retain_likelihood(bench, lambda row, now: npo_term(now, before[row], beta))
    return fine_tune(bench, factors, loss, steps, learning_rate)


def npo_term(log_probs: Tensor, before: Tensor, beta: float) -> Tensor:
    return -2 / beta * logsigmoid(beta * (before.sum() - log_probs.sum()))
