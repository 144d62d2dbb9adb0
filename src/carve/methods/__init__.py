"""Edits. Each takes a workbench, factors and its own settings, and returns new factors."""

from collections.abc import Callable
from functools import partial

from carve.adapter.factors import Factors
from carve.methods.decline import decline
from carve.methods.distil import distil
from carve.methods.inner import inner_cut
from carve.methods.peers.ascent import ascent
from carve.methods.peers.ascent_kl import ascent_kl
from carve.methods.peers.delete import delete
from carve.methods.peers.grad_diff import grad_diff
from carve.methods.peers.maat import maat
from carve.methods.peers.negation import negation
from carve.methods.peers.npo import npo
from carve.methods.peers.retain_only import retain_only
from carve.methods.peers.rmu import rmu
from carve.methods.peers.simnpo import simnpo
from carve.methods.peers.svd import svd_cut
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
    "decline": decline,
    "distil": distil,
    "delete": delete,
    "negation": negation,
    "maat-svd": svd_cut,
    "ga": ascent,
    "graddiff": grad_diff,
    "ga-kl": ascent_kl,
    "retain-only": retain_only,
    "npo": npo,
    "simnpo": simnpo,
    "rmu": rmu,
    "maat": maat,
}


def apply_recipe(bench: Workbench, recipe: Recipe, start: Factors | None = None) -> Factors:
    factors = start or bench.adapter.original
    for step in recipe:
        edit = partial(EDITS[step.method], bench, factors, **step.settings)
        factors = bench.runner.restarting(edit)
    return factors
