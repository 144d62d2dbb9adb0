"""Maat-SVD: cut singular directions of ΔW, in each module as many as CARVE would cut there."""

from collections.abc import Collection

import torch
from torch import Tensor

from carve.adapter.factors import Factors
from carve.edit.inner import Rotation, spectrum
from carve.edit.task import Task


def svd_cut(
    task: Task,
    factors: Factors,
    threshold: float = 1.5,
    modules: Collection[str] | None = None,
) -> Factors:
    rotations = spectrum(task)
    task.sites()  # Refuses experts.
    task.adapter.load(factors)
    for site, rotation in rotations.items():
        if modules is None or site.kind in modules:
            count = int((rotation.eigenvalues >= threshold).sum())
            a, b = site.a.cpu().double(), site.b.cpu().double()
            site.set_b(without_directions(a, b, rotation, count).to(site.b))
    return task.adapter.read()


def without_directions(a: Tensor, b: Tensor, rotation: Rotation, count: int) -> Tensor:
    """B, less the `count` singular directions that forget rows use most, against retain rows."""
    left = torch.linalg.svd(b @ torch.linalg.qr(a.T).R.T, full_matrices=False).U
    # S_r = dual·dualᵀ and S_f = dual·Λ·dualᵀ, and direction u carries uᵀ·B·z.
    energy = (left.T @ b @ rotation.dual).square()
    ratios = (energy @ rotation.eigenvalues) / energy.sum(1).clamp_min(1e-30)
    cut = left[:, ratios.argsort(descending=True)[:count]]
    return b - cut @ (cut.T @ b)
