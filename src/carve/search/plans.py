"""For each --method, the settings that the search may try. None gets more than five trials."""

from __future__ import annotations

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
    finish: Recipe = ()
    """Rounds of training, without which these cuts loop. They are tried by likelihood alone."""


@dataclass(frozen=True)
class Plan:
    grids: tuple[Grid, ...]
    finish: Step | None = None
    """The training that may follow the best cut."""
    afresh: Step | None = None
    """It takes the place of the finish, and starts from the input, where no cut comes near."""
    declining: Step | None = None
    """It takes the place of the finish for a cut that forgets by itself, and follows a finish that
    forgets but loops."""
    entangled: tuple[Grid, Grid] | None = None
    """One replaces the later grids if the first leaves more than half: the former where the
    forget rows are said to share a subject, the latter elsewhere."""
    impatient: bool = False
    """Leave a grid at a trial that fails on both sides, since a better means comes next."""


def _over(edit: str, name: str, values: Iterable[float], **fixed: Any) -> tuple[Step, ...]:
    return tuple(Step(edit, {name: value, **fixed}) for value in values)


def _thresholds(edit: str, **fixed: Any) -> Grid:
    return Grid(_over(edit, "threshold", (3, 2, 1.5, 1.25, 1), **fixed), 2, inner=True)


def _rates(edit: str, start: float, **fixed: Any) -> Plan:
    steps = _over(edit, "learning_rate", RATES, **fixed)
    return Plan((Grid(steps, RATES.index(start)),))


RATES = (1e-5, 2e-5, 4e-5, 7e-5, 1e-4, 2e-4, 3e-4, 4e-4, 7e-4, 1e-3, 1.5e-3, 2e-3, 3e-3, 5e-3, 1e-2)
STRENGTHS = (1, 1.25, 1.5, 1.75, 2, 2.25, 2.5, 2.75, 3, 3.5, 4, 5)
HARD, SOFT = _thresholds("inner-cut"), _thresholds("inner-cut", gamma=1)
WIDE = Grid(_over("wide-cut", "strength", STRENGTHS), start=7, tries=3)
SHARP = Grid(
    tuple(
        Step("wide-cut", {"strength": strength, "floor": floor, "directions": 32, "renamed": True})
        for strength, floor in ((4.5, 12), (4.5, 8), (4.5, 6.5), (4.5, 5), (4, 3.5), (3, 1.5))
    ),
    start=2,
    tries=3,
    finish=(Step("decline"), Step("decline", {"steps": 45, "rate": 0.03})),
)

OURS = {
    "auto": Plan(
        (replace(_thresholds("inner-cut", rows=32), tries=1), replace(WIDE, start=3)),
        Step("polish"),
        afresh=Step("polish", {"epochs": 3}),
        declining=Step("decline"),
        entangled=(SHARP, WIDE),
        impatient=True,
    ),
    "sharp": Plan((SHARP,)),
    "wide": Plan((WIDE,)),
    "wide-polish": Plan((WIDE,), Step("polish")),
    "distil": Plan((Grid(_over("distil", "epochs", (20, 10)), start=1),)),
    "carve": Plan((HARD,)),
    "carve-soft": Plan((SOFT,)),
    "carve-repair": Plan((replace(SOFT, tries=2), replace(HARD, tries=2)), Step("repair")),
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
    "maat": _rates("maat", 4e-4),
}
ABLATIONS = {f"maat-{name.lower()}": _rates("maat", 4e-4, ablation=name) for name in "ABC"}
PLANS = OURS | PEERS | ABLATIONS
COMPARED = ("auto", "carve", "carve-repair", *PEERS)
