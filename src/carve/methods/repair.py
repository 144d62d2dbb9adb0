"""The paper's repair: a short fine-tune on retain rows alone."""

from carve.adapter.factors import Factors
from carve.methods.peers.retain_only import retain_only
from carve.methods.workbench import Workbench


def repair(bench: Workbench, factors: Factors, steps: int = 20, rate: float = 0.02) -> Factors:
    return retain_only(bench, factors, bench.learning_rate(rate), steps)
