"""Fine-tune on the retain rows, in the hope that the forget rows fade."""

from carve.adapter.factors import Factors
from carve.methods.peers.two_sided import ROWS, STEPS
from carve.methods.workbench import Workbench
from carve.model.train import shuffled, train


def retain_only(
    bench: Workbench, factors: Factors, learning_rate: float = 1e-3, steps: int = STEPS
) -> Factors:
    bench.adapter.load(factors)
    batches = shuffled(bench.retain, ROWS, bench.seed)
    train(bench.runner, bench.adapter.parameters.values(), batches, steps, learning_rate)
    return bench.adapter.read()
