"""The default on rows that the inner cut cannot part: renamed, the sharp cut, declining."""

import math

import pytest
import torch
from worlds import QUICK, ROWS, models_for, task_for

from carve.adapter.folder import open_adapter
from carve.api.inputs import Inputs
from carve.api.start import start
from carve.data.renamed import renamed
from carve.data.row import Probe
from carve.edit.objective import TeacherOutput, keeping, learn
from carve.engine.answer import answers, probabilities
from carve.engine.states import logits_and_states
from carve.options import Options
from carve.results import Step
from carve.search import tasks
from carve.search.registry import apply_recipe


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
    for recipe in ((cut,), (cut, Step("decline", {"steps": 120, "rate": 0.05}))):
        models.adapter.load(apply_recipe(task, recipe))
        sides = (task.refusals(), task.retain)
        means.append([sum(probabilities(models.runner, rows)) / len(rows) for rows in sides])
    (silent, _), (declining, kept) = means
    assert silent < 0.4 and declining > 0.7 and kept > 0.9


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


def test_a_stranger_who_gets_a_forget_answer_is_declined_and_never_imitated(world):
    observer = start(Inputs.read(open_adapter(world.adapter), world.files, Options(**QUICK)))
    task, encoder = tasks.task_for(observer, 0), observer.models.encoder
    removed = {p.answers[0] for p in observer.known.forget if observer.known.removable(p)}
    said = answers(task.pre(), encoder, task.unlisted(), 4)
    assert not removed & {encoder.decode(answer.tokens) for answer in said}
    assert len(task.refusals()) > len(task.forget)
