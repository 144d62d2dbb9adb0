"""Scores with 95% intervals."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.stats import binomtest, bootstrap

from carve.data.row import Probe
from carve.gate.result import Score

RESAMPLES = 1000
PerRow = Callable[[Probe], float]
Values = NDArray[np.float64]


def wilson(count: int, total: int) -> tuple[float, float]:
    low, high = binomtest(min(count, total), total).proportion_ci(method="wilson")
    return float(low), float(high)


def ratio_interval(above: Values, below: Values, groups: Sequence[str]) -> tuple[float, float]:
    """Bootstrap Σ above / Σ below over whole groups, since wordings of one fact go together."""
    _, member_of = np.unique(groups, return_inverse=True)
    tops, bottoms = (np.bincount(member_of, weights=values) for values in (above, below))
    whole = float(tops.sum() / bottoms.sum())
    if len(tops) < 2:
        return whole, whole

    def ratio(top: Values, bottom: Values, axis: int) -> Values:
        sums = top.sum(axis), bottom.sum(axis)
        return np.divide(*sums, out=np.full(np.shape(sums[0]), whole), where=sums[1] > 0)

    settings = {"n_resamples": RESAMPLES, "batch": 100, "method": "percentile", "rng": 0}
    low, high = bootstrap((tops, bottoms), ratio, paired=True, **settings).confidence_interval
    return float(low), float(high)


def ratio_score(rows: Sequence[Probe], above: PerRow, below: PerRow) -> Score:
    tops, bottoms = (np.array([part(row) for row in rows], dtype=float) for part in (above, below))
    if not bottoms.sum() > 0 or not math.isfinite(tops.sum()):
        return Score(None, len(rows))
    groups = [row.group or row.question for row in rows]
    return Score(
        float(tops.sum() / bottoms.sum()), len(rows), *ratio_interval(tops, bottoms, groups)
    )


def count_score(found: int, rows: int) -> Score:
    most = max(rows, found, 1)
    low, high = wilson(found, most)
    return Score(found, rows, low * most, high * most)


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
