"""CARVE's cut: rotate each layer's inner space z = A·h, and remove the forget-heavy coordinates."""

import random
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import scipy.linalg
import torch
from torch import Tensor

from carve.adapter.factors import Factors, Site
from carve.edit.moments import Moments
from carve.edit.task import Task
from carve.engine.batch import Batch
from carve.engine.walk import Group, Tap, Walk
from carve.progress import track

RIDGE = 1e-6


@dataclass(frozen=True)
class Rotation:
    """Solves S_f·w = λ·S_r·w, with λ descending and WᵀS_rW = I."""

    eigenvalues: Tensor
    basis: Tensor
    dual: Tensor
    """S_r·W, the inverse of Wᵀ."""

    @classmethod
    def fit(cls, forget: Tensor, retain: Tensor) -> Rotation:
        forget, retain = forget.cpu().double(), retain.cpu().double()
        # Relative to each diagonal entry, so that rescaling a row of A changes nothing.
        ridge = torch.diag(RIDGE * (forget + retain).diagonal() + 1e-30)
        values, vectors = scipy.linalg.eigh((forget + ridge).numpy(), (retain + ridge).numpy())
        basis = torch.from_numpy(vectors).flip(1)
        return cls(torch.from_numpy(values).flip(0), basis, (retain + ridge) @ basis)

    def projector(
        self, threshold: float, gamma: float | None = None, printed: bool = False
    ) -> Tensor:
        """P for A ← P·A. It zeroes the coordinates with λ ≥ threshold, or shrinks them by 1/(1+γλ).

        The paper prints the transpose, which leaves Wᵀ·P ≠ 0 and depends on the inner basis.
        """
        cut = (self.eigenvalues >= threshold).double()
        removed = cut if gamma is None else cut * (1 - 1 / (1 + gamma * self.eigenvalues))
        projector = torch.eye(len(cut), dtype=cut.dtype) - (self.dual * removed) @ self.basis.T
        return projector.T if printed else projector


def spectrum(task: Task, rows: int | None = None) -> dict[Site, Rotation]:
    """Every site's rotation, measured on the unedited adapter."""
    task.adapter.load(task.adapter.original)
    groups = [group for layer in task.layout.groups for group in layer]
    return _rotations(_walks(task, rows), groups, task.layout.edited_depth)


def inner_cut(
    task: Task,
    factors: Factors,
    threshold: float = 1.5,
    gamma: float | None = None,
    printed: bool = False,
    modules: Collection[str] | None = None,
    block: int = 4,
    rows: int | None = None,
) -> Factors:
    """Cut `block` layers at a time, each block with statistics from the edited ones before it."""
    task.adapter.load(factors)
    walks, depth = _walks(task, rows), task.layout.edited_depth
    for start in track(range(0, depth, block), "Cutting"):
        end = min(start + block, depth)
        groups = [group for layer in task.layout.groups[start:end] for group in layer]
        for site, rotation in _rotations(walks, groups, end).items():
            if (modules is None or site.kind in modules) and rotation.eigenvalues[0] >= threshold:
                projector = rotation.projector(threshold, gamma, printed)
                site.set_a((projector @ site.a.cpu().double()).to(site.a))
        if end < depth:
            for walk in walks:
                walk.advance({}, end)
    return task.adapter.read()


def _walks(task: Task, rows: int | None) -> list[Walk]:
    """The inner space is small, so a sample of `rows` a side measures it well."""
    draw, sides = random.Random(task.seed), (task.forget, task.retain)
    samples = (draw.sample(side, rows) if rows and rows < len(side) else side for side in sides)
    return [Walk(task.layout, sample) for sample in samples]


def _rotations(walks: Sequence[Walk], groups: Sequence[Group], until: int) -> dict[Site, Rotation]:
    if not groups:
        return {}
    sides = [{site: Moments() for group in groups for site in group} for _ in walks]
    for walk, moments in zip(walks, sides, strict=True):
        walk.observe({group: _inner_tap(group, moments) for group in groups}, until)
    forget, retain = sides
    return {site: Rotation.fit(forget[site].matrix(), retain[site].matrix()) for site in forget}


def _inner_tap(group: Group, moments: dict[Site, Moments]) -> Tap:
    def tap(states: Tensor, batch: Batch) -> None:
        exact, content = states.float(), batch.content().to(states.device)
        for site in group:
            moments[site].add((exact @ site.a.to(exact).T)[content])
            moments[site].fold()

    return tap
