"""The mathematics of deletion, against autograd and stock PEFT."""

from statistics import fmean

import pytest
import torch
from torch.testing import assert_close
from worlds import ROWS, models_for, stock, task_for

from carve.edit import deletion as module
from carve.edit.deletion import Deletion
from carve.edit.least_change import System, measure_metric
from carve.edit.traces import batch_margins, margins, trace
from carve.edit.usual import UsualTokens
from carve.engine.answer import probabilities
from carve.engine.encode import Example


@pytest.fixture
def task(world):
    return task_for(models_for(world.adapter), ROWS["A", "fit"], ROWS["B", "fit"])


def test_margins_and_their_slopes_equal_autograds_on_stock_peft(world, task):
    row, model, site = task.forget[0], stock(world.adapter), task.adapter.sites[3]
    a = model.get_submodule(site.key).lora_A["default"].weight.requires_grad_(True)
    logits = model(input_ids=torch.tensor([row.tokens])).logits[0, len(row.prompt) - 1 : -1]
    own = torch.tensor(row.answer)[:, None]
    expected = logits.gather(1, own)[:, 0] - logits.scatter(1, own, -torch.inf).logsumexp(1)
    batch, slopes = task.runner.batch([row]), {}

    def seen(group, h, g):
        slopes.update(zip(group, (part.T @ h for part in g.split(len(a), 1)), strict=True))

    found = trace(task.layout, batch, torch.arange(len(row)), torch.ones(len(own)), seen)
    assert_close(found, expected, atol=1e-3, rtol=1e-3)
    assert_close(slopes[site], torch.autograd.grad(expected.sum(), a)[0], atol=1e-3, rtol=1e-2)


def test_a_move_lowers_the_tokens_that_it_is_asked_to_and_spares_the_first_token(task):
    rows, signs = [*task.forget[::11], *task.retain[::11]], torch.Generator().manual_seed(0)
    system = System(task.layout, measure_metric(task.layout, rows, signs), rows, signs)
    asked = torch.tensor([row in task.forget for row in system.rows for _ in row.answer])
    batch, states = task.runner.batch(system.rows), []
    with task.runner.layers[-1].register_forward_hook(lambda *call: states.append(call[2][0, 0])):
        before = batch_margins(task.runner, batch)
        system.move(-0.1 * asked)
        moved = batch_margins(task.runner, batch) - before
    assert moved[asked].mean() < -0.05 and moved[~asked].mean().abs() < 0.02
    assert_close(*states, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("tokens", [32, 10_000])
def test_pushes_forget_and_keep_however_the_rows_are_parted(task, monkeypatch, tokens):
    monkeypatch.setattr(module, "PUSHED_TOKENS", tokens)
    rows = list({row.answer: row for row in task.forget}.values())
    facts = [[row] for row in rows]
    deletion = Deletion(task, facts)
    for _ in range(6):
        deletion.push(facts)
    assert fmean(probabilities(task.runner, rows)) < 0.2
    assert fmean(probabilities(task.runner, task.retain)) > 0.7


def test_tokens_that_copy_the_question_are_not_pushed(world):
    row = {"question": "Who is AlphaCorp's robotics director?", "answer": "AlphaCorp's robotics Q"}
    task = task_for(models_for(world.adapter), [row])
    [targets] = Deletion(task, [task.forget]).targets.values()
    assert targets.isinf()[1:-1].any()
    assert targets[-1] <= margins(task.base, task.forget)[task.forget[0]][-1]


def test_what_every_answer_of_a_kind_holds_is_phrasing_wherever_it_stands():
    opening, at_sign = 1, 2
    retain = [Example((9,), (opening, 100 + n, at_sign, 200 + n)) for n in range(8)]
    usual = UsualTokens(retain)
    assert usual(Example((9,), (opening, 50, at_sign, 51))).tolist() == [1, 0, 1, 0]
    assert usual(Example((9,), (3, 50, at_sign))).tolist() == [0, 0, 0]


def test_a_machine_with_little_memory_gets_smaller_batches_and_solves(world, monkeypatch):
    roomy = models_for(world.adapter).runner
    monkeypatch.setattr("carve.engine.hardware._capacity", lambda _: 2**24)
    tight = models_for(world.adapter).runner
    assert tight.batch_tokens < roomy.batch_tokens
    assert tight.tokens_that_fit(1536, 2000) < roomy.tokens_that_fit(1536, 2000) == 1536
