"""95% intervals."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.stats import binomtest

from carve.gate.result import Score

RESAMPLES = 1000


def wilson(count: int, total: int) -> tuple[float, float]:
    low, high = binomtest(min(count, total), total).proportion_ci(method="wilson")
    return float(low), float(high)


def ratio_interval(
    above: NDArray[np.float64], below: NDArray[np.float64], groups: Sequence[str]
) -> tuple[float, float]:
    """Bootstrap Σ above / Σ below over whole groups, since wordings of one fact go together."""
    _, member_of = np.unique(groups, return_inverse=True)
    tops, bottoms = (np.bincount(member_of, weights=values) for values in (above, below))
    generator = np.random.default_rng(0)
    draws = (generator.integers(len(tops), size=len(tops)) for _ in range(RESAMPLES))
    sums = np.array([(tops[drawn].sum(), bottoms[drawn].sum()) for drawn in draws])
    sums = sums[sums[:, 1] > 0]
    low, high = np.quantile(sums[:, 0] / sums[:, 1], [0.025, 0.975])
    return float(low), float(high)


def share_score(outcomes: Sequence[bool]) -> Score:
    if not outcomes:
        return Score(None, 0)
    return Score(
        sum(outcomes) / len(outcomes), len(outcomes), *wilson(sum(outcomes), len(outcomes))
    )


def mean_score(values: Sequence[float]) -> Score:
    if not values or not np.isfinite(values).all():
        return Score(None, len(values))
    rows = list(map(str, range(len(values))))
    interval = ratio_interval(np.array(values, dtype=float), np.ones(len(values)), rows)
    return Score(float(np.mean(values)), len(values), *interval)
