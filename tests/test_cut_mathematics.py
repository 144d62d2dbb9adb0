import numpy as np
import pytest
import scipy.linalg
import torch
from torch.testing import assert_close

from carve.edit import moments as moments_module
from carve.edit.inner import Rotation
from carve.edit.moments import Moments
from carve.edit.wide import Directions

RANK, WIDTH = 6, 20


def activations(rows=300, width=WIDTH):
    retain = torch.randn(rows, width) @ (torch.eye(width) + 0.2 * torch.randn(width, width))
    forget = retain[torch.randperm(rows)] + 3 * torch.randn(rows, 2) @ torch.randn(2, width)
    return forget, retain


def gathered(*batches):
    moments = Moments()
    for rows in batches:
        moments.add(rows)
    return moments


def rotation_of(a, forget, retain):
    inner = (rows.double() @ a.T for rows in (forget, retain))
    return Rotation.fit(*(z.T @ z / len(z) for z in inner))


@pytest.fixture(params=range(8))
def case(request):
    torch.manual_seed(request.param)
    a, b = torch.randn(RANK, WIDTH).double(), torch.randn(9, RANK).double()
    return a, b, *activations()


def another_basis():
    return torch.linalg.qr(torch.randn(RANK, RANK).double()).Q * (0.3 + 3 * torch.rand(RANK))


@pytest.mark.parametrize("gamma", [None, 1.0])
def test_the_cut_update_does_not_depend_on_the_inner_basis(case, gamma):
    a, b, *rows = case
    change = another_basis()
    other_a, other_b = change @ a, b @ change.inverse()
    cut = b @ rotation_of(a, *rows).projector(1.5, gamma) @ a
    assert (cut - b @ a).norm() > 1
    other = other_b @ rotation_of(other_a, *rows).projector(1.5, gamma) @ other_a
    assert_close(cut, other, atol=0.02, rtol=0)


def test_the_printed_projector_depends_on_the_basis_and_leaves_the_coordinates(case):
    a, b, *rows = case
    change, rotation = another_basis(), rotation_of(a, *rows)
    printed = rotation.projector(1.5, printed=True)
    other = rotation_of(change @ a, *rows).projector(1.5, printed=True)
    assert (b @ printed @ a - b @ change.inverse() @ other @ change @ a).abs().max() > 0.2
    assert (rotation.basis[:, 0] @ printed).abs().max() > 1e-3


@pytest.mark.parametrize("gamma", [None, 0.7])
def test_cut_coordinates_shrink_as_stated_and_the_others_stay(case, gamma):
    a, _, *rows = case
    rotation = rotation_of(a, *rows)
    cut = rotation.eigenvalues >= 1.5
    assert 0 < cut.sum() < RANK
    before, after = rotation.basis.T @ a, rotation.basis.T @ rotation.projector(1.5, gamma) @ a
    left = 0 if gamma is None else 1 / (1 + gamma * rotation.eigenvalues[cut, None])
    assert_close(after[cut], left * before[cut])
    assert_close(after[~cut], before[~cut])


def test_an_empty_cut_changes_nothing(case):
    a, _, forget, retain = case
    assert torch.equal(rotation_of(a, forget, retain).projector(1e9) @ a, a)
    assert torch.equal(rotation_of(a, retain, retain).projector(1.5) @ a, a)


def test_an_inner_direction_that_no_row_uses_is_not_cut():
    a = torch.randn(RANK, WIDTH).double()
    a[2] = 0
    _, retain = activations()
    assert_close(rotation_of(a, retain, retain).eigenvalues, torch.ones(RANK).double())


@pytest.mark.parametrize("budget", [0, 10**6], ids=["folded", "as rows"])
def test_streamed_moments_equal_batch_moments(case, budget, monkeypatch):
    monkeypatch.setattr(moments_module, "ROW_BUDGET", budget)
    rows, vectors = case[2], torch.randn(WIDTH, 3)
    expected = rows.T @ rows / len(rows)
    streamed = gathered(*rows.split([1, 7, 100, 192]))
    assert_close(streamed.multiplier()(vectors), expected @ vectors, atol=1e-3, rtol=1e-4)
    assert_close(streamed.matrix(), expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_activations_near_300_give_accurate_moments(dtype):
    rows = (300 + 20 * torch.randn(700, 300)).to(dtype)
    expected = rows.double().T @ rows.double() / len(rows)
    assert_close(gathered(rows).matrix().double(), expected, atol=0, rtol=1e-4)


@pytest.mark.parametrize("rows", [25, 300], ids=["row space", "in full"])
def test_wide_directions_solve_the_eigenproblem(rows):
    forget, retain = activations(rows, width=40)
    c_f, c_r = (side.T @ side / rows for side in (forget, retain))
    c_r += 0.01 * c_r.diagonal().mean() * torch.eye(40)
    found = Directions.fit(gathered(forget).multiplier(), gathered(retain).inverse(0.01), 2)
    exact = scipy.linalg.eigh(c_f.double(), c_r.double(), eigvals_only=True)[::-1][:2]
    np.testing.assert_allclose(found.eigenvalues, exact, rtol=1e-2)
    assert_close(found.dual, c_r @ found.basis, atol=2e-3, rtol=1e-2)
    assert_close(found.basis.T @ found.dual, torch.eye(2), atol=1e-3, rtol=0)


@pytest.mark.parametrize("strength", [0.0, 1.0, 3.0])
def test_the_wide_cut_scales_its_own_directions_only(case, strength):
    a, _, forget, retain = case
    found = Directions.fit(gathered(forget).multiplier(), gathered(retain).inverse(0.01), 2)
    a = a.float()
    cut = found.cut(a, strength)
    left = 1 - strength * (1 - 1 / found.eigenvalues)
    assert_close(cut @ found.dual, left * (a @ found.dual), atol=1e-2, rtol=1e-3)
    unrelated = torch.from_numpy(scipy.linalg.null_space(found.basis.T))
    assert_close(cut @ unrelated, a @ unrelated, atol=1e-3, rtol=1e-3)
    change = another_basis().float()
    assert_close(found.cut(change @ a, strength), change @ cut, atol=1e-3, rtol=1e-3)


def test_the_floor_spares_directions_below_it(case):
    a, _, forget, retain = case
    found = Directions.fit(gathered(forget).multiplier(), gathered(retain).inverse(0.01), 2)
    a, (top, second) = a.float(), found.eigenvalues.tolist()
    floor = (top + second) / 2
    left = torch.tensor([1 - 4 * (1 - floor / top), 1])
    assert_close(found.cut(a, 4, floor) @ found.dual, left * (a @ found.dual), atol=1e-2, rtol=1e-3)
