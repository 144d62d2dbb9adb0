"""GradDiff: ascent on the forget rows, descent on the retain rows (Liu et al. 2022)."""

from carve.adapter.factors import Factors
from carve.methods.peers.two_sided import fine_tune, with_retain_likelihood
from carve.methods.workbench import Workbench


def grad_diff(
    bench: Workbench, factors: Factors, learning_rate: float = 4e-4, steps: int | None = None
) -> Factors:
    loss = with_retain_likelihood(bench, lambda _, log_probs: log_probs.mean())
    return fine_tune(bench, factors, loss, steps, learning_rate)
