"""Gradient ascent on the forget rows, with nothing to protect the rest."""

from carve.adapter.factors import Factors
from carve.methods.peers.two_sided import ROWS, STEPS
from carve.methods.workbench import Workbench
from carve.model.train import negative_log_likelihood, shuffled, train


def ascent(
    bench: Workbench, factors: Factors, learning_rate: float = 1e-4, steps: int = STEPS
) -> Factors:
    bench.adapter.load(factors)
    train(
        bench.runner,
        bench.adapter.parameters.values(),
        shuffled(bench.forget, ROWS, bench.seed),
        steps,
        learning_rate,
        lambda runner, batch: -negative_log_likelihood(runner, batch),
    )
    return bench.adapter.read()
