"""For each --method, the settings that the search may try."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from carve.results import Recipe, Step

MOST_TRIALS = 5


@dataclass(frozen=True)
class Grid:
    """One edit's settings, from gentle to strong."""

    steps: tuple[Step, ...]
    start: int
    tries: int = MOST_TRIALS
    inner: bool = False
    """It cuts in the inner space, so it needs a spectrum with something to cut."""


@dataclass(frozen=True)
class Plan:
    grids: tuple[Grid, ...]
    finish: Recipe = ()
    """The training that may follow the best cut."""


def _over(edit: str, name: str, values: Iterable[float], **fixed: Any) -> tuple[Step, ...]:
    return tuple(Step(edit, {name: value, **fixed}) for value in values)


def _thresholds(edit: str, **fixed: Any) -> Grid:
    return Grid(_over(edit, "threshold", (3, 2, 1.5, 1.25, 1), **fixed), 2, inner=True)


def _rates(edit: str, start: float, **fixed: Any) -> Plan:
    steps = _over(edit, "learning_rate", RATES, **fixed)
    return Plan((Grid(steps, RATES.index(start)),))


RATES = (1e-5, 2e-5, 4e-5, 7e-5, 1e-4, 2e-4, 3e-4, 4e-4, 7e-4, 1e-3, 1.5e-3, 2e-3, 3e-3, 5e-3, 1e-2)
STRENGTHS = (1, 1.25, 1.5, 1.75, 2, 2.25, 2.5, 2.75, 3, 3.5, 4, 5)
SIZES = (0.02, 0.03, 0.05, 0.07, 0.1, 0.15, 0.2, 0.3, 0.5, 0.7, 1)
HARD, SOFT = _thresholds("inner-cut"), _thresholds("inner-cut", gamma=1)
WIDE = Grid(_over("wide-cut", "strength", STRENGTHS), start=7, tries=3)
SHARP = tuple(
    Step("wide-cut", {"strength": strength, "floor": floor, "directions": 32, "renamed": True})
    for strength, floor in ((4.5, 6.5), (4.5, 5), (4, 3.5), (3, 1.5))
)

CUTS = {"auto": (_over("wide-cut", "strength", (1.75, 2.25, 2.75)), SHARP), "sharp": (SHARP,)}
"""For the methods that go the default's way: ladders of cuts, each from gentle to strong."""
OURS = {
    "wide": Plan((WIDE,)),
    "wide-polish": Plan((WIDE,), (Step("polish"),)),
    "distil": Plan((Grid(_over("distil", "epochs", (20, 10)), start=1),)),
    "carve": Plan((HARD,)),
    "carve-soft": Plan((SOFT,)),
    "carve-repair": Plan((replace(SOFT, tries=2), replace(HARD, tries=2)), (Step("repair"),)),
}
PEERS = {
    "delete": Plan((Grid((Step("delete"),), 0),)),
    "negation": Plan((Grid(_over("negation", "scale", (0.25, 0.5, 1)), 2),)),
    "maat-svd": Plan((_thresholds("maat-svd"),)),
    "ga": _rates("ga", 1e-4),
    "graddiff": _rates("graddiff", 4e-4),
    "ga-kl": _rates("ga-kl", 4e-4),
    "retain-only": _rates("retain-only", 1e-3),
    "npo": _rates("npo", 1e-3),
    "simnpo": _rates("simnpo", 1e-3),
    "rmu": _rates("rmu", 1e-3),
    "repselect": Plan((Grid(_over("repselect", "size", SIZES), start=4),)),
    "maat": _rates("maat", 4e-4),
}
ABLATIONS = {f"maat-{name.lower()}": _rates("maat", 4e-4, ablation=name) for name in "ABC"}
PLANS = OURS | PEERS | ABLATIONS
COMPARED = ("auto", "carve", "carve-repair", *PEERS)
