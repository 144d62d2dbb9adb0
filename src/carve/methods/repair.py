"""The paper's repair: a short fine-tune on retain rows alone."""

from carve.adapter.factors import Factors
from carve.methods.workbench import Workbench
from carve.model.train import shuffled, train


def repair(bench: Workbench, factors: Factors, steps: int = 20, rate: float = 0.02) -> Factors:
    bench.adapter.load(factors)
    batches = shuffled(bench.retain, 8, bench.seed)
    train(
        bench.runner, bench.adapter.parameters.values(), batches, steps, bench.learning_rate(rate)
    )
    return bench.adapter.read()
