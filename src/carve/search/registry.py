"""Every edit, ours and the published ones, under the name that a recipe gives it."""

from collections.abc import Callable
from functools import partial

from carve.adapter.factors import Factors
from carve.baselines.ascent import ascent
from carve.baselines.ascent_kl import ascent_kl
from carve.baselines.delete import delete
from carve.baselines.grad_diff import grad_diff
from carve.baselines.maat import maat
from carve.baselines.negation import negation
from carve.baselines.npo import npo
from carve.baselines.repair import repair
from carve.baselines.repselect import repselect
from carve.baselines.retain_only import retain_only
from carve.baselines.rmu import rmu
from carve.baselines.simnpo import simnpo
from carve.baselines.svd import svd_cut
from carve.edit.decline import decline
from carve.edit.distil import distil
from carve.edit.inner import inner_cut
from carve.edit.polish import polish
from carve.edit.revert import revert
from carve.edit.task import Task
from carve.edit.wide import wide_cut
from carve.results import Recipe

EDITS: dict[str, Callable[..., Factors]] = {
    "inner-cut": inner_cut,
    "wide-cut": wide_cut,
    "repair": repair,
    "polish": polish,
    "decline": decline,
    "revert": revert,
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
    "repselect": repselect,
    "maat": maat,
}


def apply_recipe(task: Task, recipe: Recipe, start: Factors | None = None) -> Factors:
    factors = start or task.adapter.original
    for step in recipe:
        edit = partial(EDITS[step.method], task, factors, **step.settings)
        factors = task.runner.restarting(edit)
    return factors
