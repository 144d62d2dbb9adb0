"""RepSelect: one step up the forget rows' gradient, without its main components (Sondej et al.).

The published method changes whole weights. Here each change is fitted into the adapter's A.
"""

import torch
from torch import Tensor

from carve.adapter.factors import Factors
from carve.edit.task import Task
from carve.engine.train import gradient, negative_log_likelihood, relearn
from carve.errors import BadInput

ELICITING_STEPS = 5


def repselect(task: Task, factors: Factors, size: float = 0.1, components: int = 128) -> Factors:
    """`size` is that of the whole step, as a share of the norm of the adapter's update."""
    adapter, sites = task.adapter, task.sites()
    weights = [site.module.weight for site in sites]
    if not all(weight.is_floating_point() for weight in weights):
        raise BadInput(
            "repselect needs the base weights' gradient. Name a plain model with --base."
        )
    adapter.load(factors)
    # The gradient is taken where a little training has drawn the forget rows out.
    trained, rate = list(adapter.parameters.values()), task.learning_rate(0.01)
    relearn(task.runner, trained, task.forget, ELICITING_STEPS, rate, task.seed)
    _, slopes = gradient(task.runner, weights, task.forget, negative_log_likelihood)
    adapter.load(factors)

    steps, updates = [], []
    for site, slope in zip(sites, slopes, strict=True):
        step = collapsed((slope.T if site.module.fan_in_fan_out else slope).float(), components)
        b = site.scaled_b.to(step)
        steps.append(torch.linalg.pinv(b.cpu()).to(b) @ step)
        updates.append([float((b @ a.to(b)).square().sum()) for a in (site.a, steps[-1])])
    whole, moved = torch.tensor(updates).sum(0).sqrt().tolist()
    for site, step in zip(sites, steps, strict=True):
        site.set_a(site.a + (size * whole / max(moved, 1e-30) * step).to(site.a))
    return adapter.read()


def collapsed(slope: Tensor, components: int) -> Tensor:
    """On both sides, divide each main component by its size relative to the smallest one."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        left, sizes, right = torch.svd_lowrank(slope.cpu(), min(components, min(slope.shape) // 2))
    removed = 1 - sizes.min() / sizes.clamp_min(1e-30)
    left, right = (side.to(slope) for side in (left, right))
    slope = slope - (slope @ right * removed.to(slope)) @ right.T
    return slope - (left * removed.to(slope)) @ (left.T @ slope)
