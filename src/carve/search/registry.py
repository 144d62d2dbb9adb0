"""Every edit, ours and the published ones, under the name that a recipe gives it."""

from functools import partial
from pkgutil import resolve_name

from carve.adapter.factors import Factors
from carve.edit.task import Task
from carve.results import Recipe

EDITS = {
    "inner-cut": "edit.inner:inner_cut",
    "wide-cut": "edit.wide:wide_cut",
    "polish": "edit.polish:polish",
    "decline": "edit.decline:decline",
    "revert": "edit.revert:revert",
    "distil": "edit.distil:distil",
    "repair": "baselines.repair:repair",
    "delete": "baselines.delete:delete",
    "negation": "baselines.negation:negation",
    "maat-svd": "baselines.svd:svd_cut",
    "ga": "baselines.ascent:ascent",
    "graddiff": "baselines.grad_diff:grad_diff",
    "ga-kl": "baselines.ascent_kl:ascent_kl",
    "retain-only": "baselines.retain_only:retain_only",
    "npo": "baselines.npo:npo",
    "simnpo": "baselines.simnpo:simnpo",
    "rmu": "baselines.rmu:rmu",
    "repselect": "baselines.repselect:repselect",
    "maat": "baselines.maat:maat",
}
"""Imported when used, so that one method's results rest on no other's code."""


def apply_recipe(task: Task, recipe: Recipe, start: Factors | None = None) -> Factors:
    factors = start or task.adapter.original
    for step in recipe:
        edit = partial(resolve_name(f"carve.{EDITS[step.method]}"), task, factors, **step.settings)
        factors = task.runner.restarting(edit)
    return factors
