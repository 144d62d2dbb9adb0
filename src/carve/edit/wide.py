"""The wide cut: CARVE's eigenproblem on each module's input h, which has far more room than z.

With the top directions W of C_f·w = λ·C_r·w, scaled so that WᵀC_rW = I:

    A ← A − β · (A·C_r·W) · diag(1 − ν/λ)₊ · Wᵀ

β = 1 is the oblique projection. It removes little, and a β that pushes past zero removes more.
The floor ν is how much more than retain rows any other text may use a direction, so 1 − ν/λ is the
share of its use that is the forget rows' own.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial

import torch
from torch import Tensor

from carve.adapter.factors import Factors
from carve.edit.moments import Inverse, Moments
from carve.edit.task import Task
from carve.engine.batch import Batch
from carve.engine.encode import Example
from carve.engine.walk import Group, Walk
from carve.progress import track

OVERSAMPLING = 8
ITERATIONS = 4
RENAMED_ROWS = 64
"""More of them, or odder ones, weaken the cut."""
QUESTION_SHARE = 1 / 3
ANSWER_LEAD = 5
"""The prompt's last tokens already look the answer up, so they count with it."""


@dataclass(frozen=True)
class Directions:
    eigenvalues: Tensor
    basis: Tensor
    dual: Tensor
    """C_r·W."""

    @classmethod
    def fit(cls, forget: Callable[[Tensor], Tensor], retain: Inverse, count: int) -> Directions:
        """Subspace iteration on C_r⁻¹·C_f, which needs neither matrix as such."""
        size = (retain.width, min(count + OVERSAMPLING, retain.width))
        pulled = torch.randn(size, generator=torch.Generator().manual_seed(0)).to(retain.device)
        for _ in range(ITERATIONS):
            dual = torch.linalg.qr(pulled).Q
            basis = retain(dual)
            pulled = forget(basis)
        # Rayleigh-Ritz: the same problem within the subspace, small enough for fp64.
        whiten = torch.linalg.inv(torch.linalg.cholesky((basis.T @ dual).double()))
        values, vectors = torch.linalg.eigh(whiten @ (basis.T @ pulled).double() @ whiten.T)
        top = (whiten.T @ vectors).flip(1)[:, :count].float()
        return cls(values.flip(0)[:count].float(), basis @ top, dual @ top)

    def cut(self, a: Tensor, strength: float, floor: float = 1) -> Tensor:
        exact = a.to(self.basis)
        own = 1 - floor / self.eigenvalues.clamp_min(floor)
        removed = (exact @ self.dual) * (strength * own)
        return (exact - removed @ self.basis.T).to(a)


def wide_cut(
    task: Task,
    factors: Factors,
    strength: float = 2.75,
    directions: int = 12,
    ridge: float = 0.05,
    floor: float = 1,
    renamed: bool = False,
) -> Factors:
    """Cut module by module, each with rows that have passed through the cuts before it.

    That holds for retain rows too: with statistics of the uncut model, their small drift falls
    into directions that look unused, and grows from layer to layer.
    """
    task.adapter.load(factors)
    forget_rows, question_weight = set(task.forget), _question_weight(task.forget)
    others = task.unlisted()[:RENAMED_ROWS] if renamed else []
    walk = Walk(task.layout, [*task.forget, *task.retain, *task.general, *others], whole=True)

    @cache
    def slots(batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        return (
            batch.select(lambda e: slice(e.preamble, _lead(e)) if e in forget_rows else slice(0)),
            batch.select(lambda e: slice(_lead(e), None) if e in forget_rows else slice(0)),
            batch.select(lambda e: slice(0) if e in forget_rows else slice(e.preamble, None)),
        )

    def gather(forget: Moments, retain: Moments, states: Tensor, batch: Batch) -> None:
        questions, answers, kept = (
            states.index_select(0, s.to(states.device)) for s in slots(batch)
        )
        forget.add(questions, question_weight)
        forget.add(answers)
        retain.add(kept)

    def cut(group: Group, forget: Moments, retain: Moments) -> None:
        found = Directions.fit(forget.multiplier(), retain.inverse(ridge), directions)
        for site in group:
            site.set_a(found.cut(site.a, strength, floor))

    def cut_in_passing(group: Group, states: Tensor, batch: Batch) -> None:
        sides = Moments(), Moments()
        gather(*sides, states, batch)
        cut(group, *sides)

    for layer in track(range(task.layout.edited_depth), "Cutting"):
        groups = task.layout.groups[layer]
        if walk.in_one_batch:
            walk.advance({group: partial(cut_in_passing, group) for group in groups}, layer + 1)
            continue
        for group in groups:
            sides = Moments(), Moments()
            walk.observe({group: partial(gather, *sides)}, layer + 1)
            cut(group, *sides)
        walk.advance({}, layer + 1)
    return task.adapter.read()


def _lead(row: Example) -> int:
    return max(row.preamble, len(row.prompt) - 1 - ANSWER_LEAD)


def _question_weight(rows: Sequence[Example]) -> float:
    """Questions help a cut reach new rows. With short answers they would take it over."""
    questions = sum(_lead(row) - row.preamble for row in rows)
    answers = sum(len(row) - _lead(row) for row in rows)
    return min(1, QUESTION_SHARE / (1 - QUESTION_SHARE) * answers / max(questions, 1))
