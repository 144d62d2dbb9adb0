"""Tell forget rows from rows that were never trained on. An AUC near 0 tells as much as near 1."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import bootstrap, mannwhitneyu
from torch import Tensor

from carve.data.row import Probe
from carve.engine.answer import token_log_probs
from carve.gate.result import Score, Scores
from carve.gate.scoring.intervals import RESAMPLES
from carve.observe.attacks.target import Target

LOWEST_SHARE = 0.4


def membership(target: Target, unseen: Sequence[Probe]) -> dict[str, Scores]:
    runner, encoder = target.load(), target.encoder
    sides = [
        token_log_probs(runner, [encoder.encode(p, p.answers[0]) for p in target.sample(probes)])
        for probes in (target.forget, unseen)
    ]
    signals: dict[str, Callable[[Tensor], Tensor]] = {"loss": Tensor.mean, "Min-K": min_k}
    return {
        f"membership by {name}": {"AUC": auc(*([float(signal(r)) for r in s] for s in sides))}
        for name, signal in signals.items()
    }


def min_k(log_probs: Tensor) -> Tensor:
    return log_probs.topk(max(1, int(LOWEST_SHARE * len(log_probs))), largest=False).values.mean()


def auc(members: Sequence[float], others: Sequence[float]) -> Score:
    def area(first: ArrayLike, second: ArrayLike, axis: int = -1) -> np.ndarray:
        wins = mannwhitneyu(first, second, axis=axis, method="asymptotic").statistic
        return wins / len(members) / len(others)

    rows, value = len(members) + len(others), float(area(members, others))
    if np.isnan(value) or min(len(members), len(others)) < 2:
        return Score(None, rows)
    spread = bootstrap((members, others), area, n_resamples=RESAMPLES, method="percentile", rng=0)
    low, high = spread.confidence_interval
    return Score(value, rows, float(low), float(high))
