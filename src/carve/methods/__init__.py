"""Edits. Each takes a workbench, factors and its own settings, and returns new factors."""

from collections.abc import Callable
from functools import partial

from carve.adapter.factors import Factors
from carve.methods.inner import inner_cut
from carve.methods.polish import polish
from carve.methods.repair import repair
from carve.methods.wide import wide_cut
from carve.methods.workbench import Workbench
from carve.results import Recipe

EDITS: dict[str, Callable[..., Factors]] = {
    "inner-cut": inner_cut,
    "wide-cut": wide_cut,
    "repair": repair,
    "polish": polish,
}


def apply_recipe(bench: Workbench, recipe: Recipe, start: Factors | None = None) -> Factors:
    factors = start or bench.adapter.original
    for step in recipe:
        edit = partial(EDITS[step.method], bench, factors, **step.settings)
        factors = bench.runner.restarting(edit)
    return factors
