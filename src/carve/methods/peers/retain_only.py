"""Fine-tune on the retain rows, in the hope that the forget rows fade."""

from carve.adapter.factors import Factors
from carve.methods.peers.two_sided import fine_tune
from carve.methods.workbench import Workbench
from carve.model.train import negative_log_likelihood


def retain_only(
    bench: Workbench, factors: Factors, learning_rate: float = 1e-3, steps: int | None = None
) -> Factors:
    return fine_tune(bench, factors, negative_log_likelihood, steps, learning_rate, [bench.retain])
