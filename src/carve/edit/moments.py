"""Second moments of activations, gathered batch by batch."""

from collections.abc import Callable

import torch
from torch import Tensor

from carve.engine.batch import round_up

BAND = 256
ROW_BUDGET = 2**24
"""Activations stay as rows while they hold fewer numbers than this, or than their moments would."""


class Moments:
    """The weighted mean of h·hᵀ over all rows added."""

    def __init__(self, frugal: bool = False) -> None:
        """`frugal` is for where every layer's moments are held at once."""
        self.count, self._budget = 0.0, 0 if frugal else ROW_BUDGET
        self._rows: list[Tensor] = []
        self._sum: Tensor | None = None
        """Only its lower triangle is kept up."""

    def add(self, rows: Tensor, weight: float = 1) -> None:
        self.count += weight * len(rows)
        self._rows.append(rows if weight == 1 else rows * weight**0.5)
        width = rows.shape[1]
        if sum(map(len, self._rows)) > max(width, self._budget // width):
            self.fold()

    def matrix(self) -> Tensor:
        self.fold()
        assert self._sum is not None
        lower = self._sum.tril().div_(self.count)
        return lower.add_(lower.tril(-1).T)

    def multiplier(self) -> Callable[[Tensor], Tensor]:
        """v ↦ C·v. For a few vectors, going through the rows is cheaper than forming C."""
        if self._sum is not None:
            return self.matrix().mm
        rows = _solvable(torch.cat(self._rows))
        return lambda vectors: ((rows @ vectors).T @ rows).T / self.count

    def inverse(self, ridge: float) -> Inverse:
        """Of C plus `ridge` times its mean diagonal."""
        if self._sum is None and sum(map(len, self._rows)) < self._rows[0].shape[1]:
            return Inverse.in_row_space(torch.cat(self._rows), self.count, ridge)
        self.fold()
        assert self._sum is not None
        return Inverse.in_full(self._sum / self.count, ridge)

    def fold(self) -> None:
        if not self._rows:
            return
        rows, self._rows = torch.cat(self._rows), []
        if self._sum is None:
            self._sum = _solvable(rows.new_zeros(rows.shape[1], rows.shape[1]))
        if rows.is_cuda and rows.dtype == torch.bfloat16:
            self._sum.add_(torch.mm(rows.T, rows, out_dtype=torch.float32))
        elif rows.device.type != "cpu":
            rows = _solvable(rows)
            self._sum.addmm_(rows.T, rows)
        elif rows.dtype == torch.bfloat16:
            _add_bf16_products(self._sum, rows)
        else:
            _add_products(self._sum, _solvable(rows))


def _solvable(tensor: Tensor) -> Tensor:
    """fp32, in which squares cannot overflow, on a device that has the factorisations."""
    return tensor.to("cpu" if tensor.device.type == "mps" else tensor.device, torch.float32)


def _add_products(total: Tensor, rows: Tensor) -> None:
    """Add the lower triangle of rowsᵀ·rows, which is little more than half of the work."""
    for start in range(0, rows.shape[1], BAND):
        end = start + BAND
        total[start:end, :end].addmm_(rows[:, start:end].T, rows[:, :end])


def _add_bf16_products(total: Tensor, rows: Tensor) -> None:
    """The same in bf16, which is several times faster on a CPU that has it.

    The bf16 kernel sums in fp32 and rounds once, at the end. That rounding would outweigh the
    ridge, so a second product recovers what it lost.
    """
    padding = (0, 0, 0, round_up(len(rows), 256) - len(rows))
    columns = torch.nn.functional.pad(rows, padding).T.contiguous()
    for start in range(0, len(columns), BAND):
        end = start + BAND
        band, left = columns[start:end], columns[:end].T
        rounded = band @ left
        total[start:end, :end].add_(rounded).add_(torch.addmm(rounded, band, left, beta=-1))


class Inverse:
    """v ↦ (C + εI)⁻¹·v."""

    def __init__(self, factor: Tensor, shift: float, rows: Tensor | None) -> None:
        self._factor, self._shift, self._rows = factor, shift, rows

    @classmethod
    def in_full(cls, moments: Tensor, ridge: float) -> Inverse:
        """Reads the lower triangle only."""
        return cls(*_cholesky(moments, ridge * float(moments.diagonal().mean())), None)

    @classmethod
    def in_row_space(cls, rows: Tensor, count: float, ridge: float) -> Inverse:
        """With fewer rows than columns, Woodbury's identity needs only the rows' Gram matrix.

        The rows are held in their own dtype, which for most models halves the memory.
        """
        exact = _solvable(rows)
        gram = exact @ exact.T
        factor, shift = _cholesky(gram, ridge * float(gram.trace()) / rows.shape[1])
        return cls(factor, shift / count, rows.to(exact.device))

    @property
    def width(self) -> int:
        return len(self._factor) if self._rows is None else self._rows.shape[1]

    @property
    def device(self) -> torch.device:
        return self._factor.device

    def __call__(self, vectors: Tensor) -> Tensor:
        if self._rows is None:
            return self._solve(vectors)
        rows = self._rows.float()
        return (vectors - rows.T @ self._solve(rows @ vectors)) / self._shift

    def _solve(self, vectors: Tensor) -> Tensor:
        half = torch.linalg.solve_triangular(self._factor, vectors, upper=False)
        return torch.linalg.solve_triangular(self._factor.T, half, upper=True)


def _cholesky(matrix: Tensor, shift: float) -> tuple[Tensor, float]:
    """Rounding can leave a wide matrix slightly indefinite; a larger shift then cures that."""
    shift = max(shift, 1e-12)
    matrix.diagonal().add_(shift)
    for _ in range(8):
        factor, failed = torch.linalg.cholesky_ex(matrix)
        if not failed:
            return factor, shift
        matrix.diagonal().add_(3 * shift)
        shift *= 4
    raise FloatingPointError("The activations are not finite.")
