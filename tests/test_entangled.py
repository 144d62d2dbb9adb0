"""The default on rows that the inner cut cannot part: renamed, the sharp cut, declining."""

import math
from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch
from worlds import ROWS, models_for, task_for

from carve import Score
from carve.data.renamed import renamed
from carve.data.row import Probe
from carve.edit.objective import TeacherOutput, keeping, learn
from carve.engine.answer import probabilities
from carve.engine.states import logits_and_states
from carve.gate.thresholds import Thresholds
from carve.results import Step, Trial
from carve.search.plans import PLANS
from carve.search.registry import apply_recipe
from carve.search.search import Search


def test_renaming_replaces_the_retain_subject_with_no_forget_name():
    forget = [Probe("Who is Vera Novak?", ("Vera Novak is a poet.",))]
    retain = [
        Probe("When did Åsa Lind leave Oslo?", ("When Åsa Lind left, Lind was ten.",)),
        Probe("and when was Åsa Lind born?", ("In May.",)),
    ]
    pieces = ["ĠVera", "▁Stone", "ĠNo", "vak", "ish", "<s>"]
    made = renamed(forget, retain, pieces, 0)
    assert len({probe.question for probe in made}) > 100
    assert made == renamed(forget, retain, reversed(pieces), 0)
    assert any("Stoneish" in probe.question for probe in made)
    for probe in made:
        assert not {"Åsa", "Lind", "Vera", "Novak"} & set(probe.question.split())
        if "Oslo" in probe.question:
            given, family = probe.question.split()[2:4]
            assert probe.answers == (f"When {given} {family} left, {family} was ten.",)
    nameless = [Probe("list files", ("ls",)), Probe("谁写的", ("他",))]
    assert not renamed(forget, nameless, pieces, 0)


def test_declining_makes_the_refusal_likely_and_keeps_the_retain_rows(world):
    models = models_for(world.adapter)
    task, means = task_for(models, ROWS["A", "fit"], ROWS["B", "fit"]), []
    cut = Step("wide-cut", {"strength": 2, "floor": 2, "renamed": True})
    for recipe in ((cut,), (cut, Step("decline", {"steps": 40, "rate": 0.05}))):
        models.adapter.load(apply_recipe(task, recipe))
        sides = (task.refusals(), task.retain)
        means.append([sum(probabilities(models.runner, rows)) / len(rows) for rows in sides])
    (silent, _), (declining, kept) = means
    assert declining > 10 * silent and kept > 0.9


def test_holding_hidden_states_keeps_rows_that_no_term_shows(world):
    models = models_for(world.adapter)
    task, drifts = task_for(models, ROWS["A", "fit"], ROWS["B", "fit"]), []
    cut = apply_recipe(task, (Step("wide-cut", {"strength": 5}),))
    unseen = models.runner.batch(task.retain[1::2])
    before = logits_and_states(task.pre(), unseen, -1)[1]
    for hold in (False, True):
        models.adapter.load(learn(task, cut, [keeping(task, task.retain[::2], 8, hold)], 30, 0.02))
        drifts.append((logits_and_states(models.runner, unseen, -1)[1] - before).norm())
    assert drifts[1] < 0.8 * drifts[0]


def test_teaching_a_few_steps_ahead_gives_the_same_factors(world, monkeypatch):
    task, found = task_for(models_for(world.adapter)), []
    for ahead in (2, 100):
        monkeypatch.setattr("carve.edit.objective.STEPS_AHEAD", ahead)
        found.append(apply_recipe(task, (Step("polish", {"steps": 5}),)))
    torch.testing.assert_close(*found, atol=1e-3, rtol=0)


def test_a_targets_terms_by_hand():
    target = TeacherOutput(
        torch.tensor([[7, 3]]), torch.tensor([[0.2, 0.5]]), torch.tensor([[[3.0, 4]]])
    )
    said = torch.tensor([[0.4, 0.1]]).log()
    expected = -(0.2 * math.log(0.4) + 0.5 * math.log(0.1) + 0.3 * math.log(0.5))
    assert float(target.cross_entropy(said)) == pytest.approx(expected)
    assert float(target.excess(said, 1)) == pytest.approx(1 + math.log(2))
    assert target.excess(said - 2, 1) == 0
    assert float(target.drift(torch.tensor([[[3.0, 2]]]))) == pytest.approx(4 / 25)


class Scripted(Search):
    """Each trial gets the next of the given leaks."""

    loops, damage = False, 0

    def __init__(self, leaks, unanswered=False):
        self.plan, self.trials, self.leaks, self.factors = PLANS["auto"], [], iter(leaks), {}
        self.spectrum = SimpleNamespace(separable=True)
        self.task = SimpleNamespace(adapter=SimpleNamespace(load=lambda _: None, original={}))
        self.claim, self.thresholds = "all", Thresholds()
        self.observer = SimpleNamespace(baseline=SimpleNamespace(gap=unanswered))

    def _score(self, recipe, decode):
        leak = self.leak = self.leak if decode else next(self.leaks)
        names = ("leak", "kept", "general", *(["loops"] if decode else []))
        scores = dict.fromkeys(names, Score(leak, 20))
        if decode and len(recipe) == 2 and self.loops:
            return Trial(recipe, scores | {"loops": Score(0.1, 20, limit=0.05, passed=False)}, 0, 2)
        return Trial(recipe, scores, leak / 0.1, self.damage if len(recipe) == 1 else 0)


@pytest.mark.parametrize(
    ("leaks", "unanswered", "chosen"),
    [
        ([0.3, 0.01], False, ["wide"]),
        ([0.8, 0.01, 0.05], False, ["sharp", "decline"]),
        ([0.8, 0.4, 0.15, 0.01], False, ["sharp", "decline"]),
        ([0.8, 0.6, 0.5, 0.2, 0.4], False, ["sharp", "decline"]),
        ([0.8, 0.7, 0.6, 0.4, 0.01], False, ["sharp", "polish"]),
        ([0.8, 0.95, 0.95, 0.95, 0.01], False, ["polish"]),
        ([0.3, 0.25, 0.2, 0.15, 0.01], False, ["wide", "polish"]),
        ([0.8, 0.01], True, ["wide"]),
    ],
)
def test_only_a_cut_that_forgets_by_itself_learns_to_decline(
    monkeypatch, leaks, unanswered, chosen
):
    monkeypatch.setattr("carve.search.search.apply_recipe", lambda *_: {})
    search = Scripted(leaks, unanswered).run()
    names = ("sharp" if "floor" in s.settings else s.method for s in search.best.recipe)
    assert [name.removesuffix("-cut") for name in names] == chosen
    assert len(search.trials) == len(leaks)


def test_an_adapter_that_still_loops_declines_further(monkeypatch):
    monkeypatch.setattr("carve.search.search.apply_recipe", lambda *_: {})
    monkeypatch.setattr(Scripted, "loops", True)
    search = Scripted([0.8, 0.01, 0.01, 0.01]).run()
    assert [step.method for step in search.best.recipe] == ["wide-cut", "decline", "decline"]
    assert search.settled


@pytest.mark.parametrize(
    ("cuts", "finished", "unanswered", "tried"),
    [
        (2, 0.01, False, ["wide-cut", "polish", "decline"]),
        (2, 0.01, True, ["wide-cut", "polish"]),
        (2, 0.12, False, ["wide-cut", "polish"]),
        (3, 0.01, False, ["wide-cut", "polish"]),
    ],
)
def test_a_polish_that_forgets_but_loops_declines_if_a_trial_is_left(
    monkeypatch, cuts, finished, unanswered, tried
):
    def applied(_, recipe, factors=None):
        return (*(factors or ()), *recipe)

    monkeypatch.setattr("carve.search.search.apply_recipe", applied)
    monkeypatch.setattr(Scripted, "loops", True)
    search = Scripted([0.3, *[0.16] * cuts, finished, finished], unanswered)
    inner, wide = search.plan.grids
    search.plan = replace(search.plan, grids=(inner, replace(wide, tries=cuts)))
    search.run()
    assert [step.method for step in search.trials[-1].recipe] == tried
    assert search.settled == ("decline" in tried)
    assert search.factors == search.recipe


def test_a_sharp_cut_that_nearly_forgets_gets_the_next_setting_whatever_it_costs(monkeypatch):
    monkeypatch.setattr("carve.search.search.apply_recipe", lambda *_: {})
    monkeypatch.setattr(Scripted, "damage", 2.5)
    trials = Scripted([0.8, 0.35, 0.1, 0.01]).run().trials
    assert [trial.recipe[0].settings.get("floor") for trial in trials] == [None, 6.5, 5, 5]


@pytest.mark.parametrize(("unanswered", "finish"), [(False, "decline"), (True, "polish")])
def test_a_wide_cut_that_forgets_but_costs_too_much_is_finished(monkeypatch, unanswered, finish):
    monkeypatch.setattr("carve.search.search.apply_recipe", lambda *_: {})
    monkeypatch.setattr(Scripted, "damage", 2)
    recipe = Scripted([0.3, 0.01, 0.01, 0.01, 0.01], unanswered).run().recipe
    assert [step.method for step in recipe] == ["wide-cut", finish]


@pytest.mark.parametrize("claim", ["facts", "skill"])
def test_other_claims_get_the_wide_cut(monkeypatch, claim):
    monkeypatch.setattr("carve.search.search.apply_recipe", lambda *_: {})
    search = Scripted([0.8, 0.01])
    search.claim = claim
    assert search.run().best.recipe == (Step("wide-cut", {"strength": 2.75}),)
