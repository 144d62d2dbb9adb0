"""The compared methods: their terms by hand, and their effect on a tiny model."""

import math
from statistics import fmean

import pytest
import torch
from torch.testing import assert_close
from worlds import ROWS, models_for, random_adapter, random_base, stock, task_for

import carve
from carve.baselines import maat
from carve.baselines.ascent_kl import drift_from
from carve.baselines.npo import npo_term
from carve.baselines.rmu import rmu_loss
from carve.baselines.simnpo import simnpo_term
from carve.baselines.svd import without_directions
from carve.baselines.two_sided import divergence
from carve.edit import inner
from carve.engine.answer import probabilities
from carve.engine.train import negative_log_likelihood
from carve.report.tables import read_table
from carve.results import Step
from carve.search.registry import apply_recipe

SHORT_MAAT = {"ascent_steps": 8, "repair_steps": 8, "scored_rows": 4}


@pytest.fixture(scope="module")
def task(world):
    return task_for(models_for(world.adapter), ROWS["A", "test"][:16], ROWS["B", "test"][:16])


def edit(task, method, **settings):
    factors = apply_recipe(task, (Step(method, settings),))
    task.adapter.load(factors)
    return factors


def likelihoods(task):
    return [fmean(probabilities(task.runner, side)) for side in (task.forget, task.retain)]


@torch.no_grad()
def mean_loss(task, loss, rows):
    return float(loss(task.runner, task.runner.batch(rows))) / len(rows)


def updates(task):
    return [site.b @ site.a for site in task.adapter.sites]


def test_npo_and_simnpo_by_hand():
    now, before = torch.tensor([0.5, 0.25]).log(), torch.tensor([1.0, 0.5]).log()
    assert float(npo_term(now, before, 0.1)) == pytest.approx(20 * math.log(1 + 0.25**0.1))
    per_token = math.sqrt(0.5 * 0.25)
    expected = 2 / 4.5 * math.log(1 + (per_token * math.exp(0.2)) ** 4.5)
    assert float(simnpo_term(now, 4.5, 0.2)) == pytest.approx(expected, rel=1e-4)


def test_divergence_by_hand():
    ours, theirs = torch.tensor([[0.9, 0.1]]).log(), torch.tensor([[0.5, 0.5]]).log()
    expected = 0.9 * math.log(1.8) + 0.1 * math.log(0.2)
    assert float(divergence(ours, theirs)) == pytest.approx(expected, rel=1e-5)
    softened = 4 * (0.75 * math.log(1.5) + 0.25 * math.log(0.5))
    assert float(divergence(ours, theirs, 2)) == pytest.approx(softened, rel=1e-5)


def test_entropy_and_rank_scores_agree_with_stock_peft(world, task):
    task.adapter.load(task.adapter.original)
    model, site = stock(world.adapter), task.adapter.sites[3]
    b = model.get_submodule(site.key).lora_B["default"].weight.requires_grad_(True)
    entropies, norms = [], 0
    for row in task.forget:
        logits = model(input_ids=torch.tensor([row.tokens])).logits[0, len(row.prompt) - 1 : -1]
        entropies.append(torch.distributions.Categorical(logits=logits).entropy().mean().item())
        loss = torch.nn.functional.cross_entropy(logits, torch.tensor(row.answer))
        norms = norms + torch.autograd.grad(loss, b)[0].norm(dim=0)
    assert mean_loss(task, maat.entropy, task.forget) == pytest.approx(fmean(entropies), abs=1e-4)
    assert_close(maat.rank_scores(task, [site], 99)[0], norms, rtol=0.02, atol=1e-6)


def test_maat_projects_the_retain_direction_out():
    retain = torch.tensor([2.0, 0.0])
    assert maat.projected(torch.tensor([3.0, 4.0]), retain).tolist() == [0, 4]
    assert maat.projected(torch.tensor([-3.0, 4.0]), retain).tolist() == [0, 4]
    assert maat.projected(torch.tensor([3.0, 4.0]), 0 * retain).tolist() == [3, 4]


def test_each_maat_phase_changes_the_weights_as_the_published_code_does(task):
    idle = {"ascent_steps": 0, "repair_steps": 0, "scored_rows": 4, "pruned": 0, "negation": 0}
    original = task.adapter.original

    def changed(first, second):
        return {key.split(".")[-3] for key in first if not torch.equal(first[key], second[key])}

    def after(**phases):
        return edit(task, "maat", **idle | phases)

    assert changed(original, after(ascent_steps=2)) == {"q_proj", "v_proj", "up_proj", "down_proj"}
    pruned, negated, both = after(pruned=0.15), after(negation=1), after(pruned=0.15, negation=1)
    assert (
        changed(original, pruned)
        == {"up_proj", "down_proj"}
        == changed(negated, both) & changed(original, pruned)
    )
    assert (
        len(changed(pruned, both))
        == len(changed(both, after(pruned=0.15, negation=1, repair_steps=2)))
        == 7
    )
    key = task.adapter.sites[-1].key
    a, b = (both[f"{key}.lora_{factor}.weight"] for factor in "AB")
    assert (int((a.norm(dim=1) == 0).sum()), int((b.norm(dim=0) == 0).sum())) == (1, 5)
    assert "o_proj" in changed(original, after(pruned=0.15, ablation="C"))


def test_maats_divergence_is_the_inputs_from_the_model_summed_over_all_tokens(world, task):
    row, before = task.retain[0], stock(world.adapter)
    edit(task, "delete")
    with torch.no_grad():
        theirs = before(input_ids=torch.tensor([row.tokens])).logits[0].div(2).log_softmax(-1)
        with before.disable_adapter():
            ours = before(input_ids=torch.tensor([row.tokens])).logits[0].div(2).log_softmax(-1)
    expected = float((theirs.exp() * (theirs - ours)).sum())
    assert mean_loss(task, maat.keeping(task, 2), [row]) == pytest.approx(expected, rel=1e-3)


def test_each_maat_phase_moves_its_objective(task):
    untouched = {"pruned": 0, "ablation": "B", "repair_steps": 0}
    edit(task, "maat", learning_rate=5e-3, **SHORT_MAAT | untouched)
    forget, retain = likelihoods(task)
    assert forget < min(0.5, retain)

    def after_repair(ablation, steps):
        settings = {"ascent_steps": 0, "pruned": 0.4, "repair_steps": steps, "repair_rate": 3e-3}
        edit(task, "maat", ablation=ablation, **SHORT_MAAT | settings)
        drift = mean_loss(task, drift_from(task.pre()), task.retain)
        return drift, mean_loss(task, maat.entropy, task.forget)

    pruned, by_kl, hybrid = after_repair("A", 0), after_repair("A", 30), after_repair("B", 30)
    assert max(by_kl[0], hybrid[0]) < pruned[0] / 2 and hybrid[1] > by_kl[1]


def test_realignment_counts_only_a_turn_back(task):
    task.adapter.load(task.adapter.original)
    first, second = task.adapter.sites[:2]
    assert float(maat.realignment({first: 3 * first.b, second: -second.b}, "cpu")) == pytest.approx(
        0.5
    )


@pytest.mark.parametrize("method", ["graddiff", "ga-kl", "npo", "simnpo"])
def test_a_two_sided_method_forgets_and_keeps_more_than_ascent(task, method):
    edit(task, "ga", learning_rate=2e-3, steps=15)
    wrecked = likelihoods(task)
    edit(task, method, learning_rate=2e-3, steps=15)
    forget, retain = likelihoods(task)
    assert wrecked[0] < 0.1 and forget < 0.5 and retain > max(forget, wrecked[1])


def test_repselect_forgets_more_as_its_step_grows_and_keeps_more_than_it_forgets(task):
    found = []
    for size in (0.02, 0.3):
        edit(task, "repselect", size=size, components=4)
        found.append(likelihoods(task))
    (gentle, _), (forget, retain) = found
    assert forget < gentle - 0.1 and retain > forget


def test_retain_only_lowers_the_retain_loss(task):
    start = edit(task, "negation", scale=-0.6)
    before = mean_loss(task, negative_log_likelihood, task.retain)
    task.adapter.load(apply_recipe(task, (Step("retain-only", {"steps": 15}),), start))
    assert mean_loss(task, negative_log_likelihood, task.retain) < before / 2


def test_rmu_starts_from_the_stock_models_states_and_lowers_its_loss(world, task):
    task.adapter.load(task.adapter.original)
    loss, row, model, seen = rmu_loss(task, 0, 1), task.forget[0], stock(world.adapter), []
    model.get_base_model().model.layers[1].register_forward_hook(lambda *c: seen.append(c[2]))
    model(input_ids=torch.tensor([row.tokens]))
    expected = seen[0][0, len(row.prompt) - 1 : -1].square().mean().item()
    assert mean_loss(task, loss, [row]) == pytest.approx(expected, rel=1e-3)
    assert mean_loss(task, loss, task.retain) < 1e-6
    before = mean_loss(task, loss, task.forget)
    edit(task, "rmu", norm=0, steps=15)
    assert mean_loss(task, loss, task.forget) < 0.8 * before


def test_negation_turns_each_update_once(task):
    task.adapter.load(task.adapter.original)
    before = updates(task)
    edit(task, "negation", scale=0.5)
    assert_close(updates(task), [-0.5 * update for update in before])


@pytest.mark.parametrize("dora", [False, True])
def test_delete_gives_the_base_model(tmp_path, dora):
    adapter = random_adapter(tmp_path / "adapter", random_base(tmp_path / "base"), use_dora=dora)
    task = task_for(models_for(adapter))
    base = pytest.approx(probabilities(task.base, task.forget), rel=1e-3)
    assert probabilities(task.runner, task.forget) != base
    edit(task, "delete")
    assert probabilities(task.runner, task.forget) == base


def test_the_svd_cut_removes_the_singular_direction_that_forget_rows_use():
    left, right = (torch.linalg.qr(torch.randn(n, 3, dtype=torch.double)).Q for n in (5, 7))
    values, mix = torch.tensor([3.0, 2, 1]).double(), torch.randn(3, 3).double()
    a, b = mix @ right.T, left * values @ mix.inverse()
    retain = torch.eye(7).double()
    forget = retain + 9 * torch.outer(right[:, 1], right[:, 1])
    rotation = inner.Rotation.fit(a @ forget @ a.T, a @ retain @ a.T)
    expected = left * (values * torch.tensor([1, 0, 1])) @ right.T
    assert_close(without_directions(a, b, rotation, 1) @ a, expected)


def test_the_svd_cut_has_carves_budget(task):
    ranks = []
    for method, settings in (("maat-svd", {}), ("inner-cut", {"block": 9})):
        edit(task, method, **settings)
        ranks.append([int(torch.linalg.matrix_rank(update, rtol=1e-5)) for update in updates(task)])
    assert ranks[0] == ranks[1] and min(ranks[0]) < 8


def test_compare_gives_what_erase_gives_and_keeps_no_adapter(world, hidden, tmp_path):
    options = world.files | {
        "claim": "facts",
        "dtype": "float32",
        "report": tmp_path,
        "durable": False,
    }
    found = carve.compare(world.adapter, methods=["delete", "maat-svd", "auto"], **options)
    assert found.results["auto"].verdict == hidden.verdict
    assert found.results["delete"].verdict.held_out["kept"].passed is False
    assert list(read_table(found.table).method.unique()) == list(found.results)
    assert not list(tmp_path.rglob("*.safetensors"))
    found.table.write_text("my own table")
    with pytest.raises(carve.BadInput, match="CARVE did not write it"):
        carve.compare(world.adapter, methods=["delete"], **options)
    with pytest.raises(carve.BadInput, match="'nop'; choose from"):
        carve.compare(world.adapter, methods=["delete", "nop"], **world.files)
