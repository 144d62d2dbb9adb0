"""Removals that must outlast fine-tuning, and later removals."""

from dataclasses import replace

import pytest
import torch
from made_up import coined, declines, evidence, knows, people
from worlds import ROWS, models_for, teach, write_rows

import carve
from carve.adapter.folder import open_adapter
from carve.api import steps
from carve.api.inputs import local_paths
from carve.gate.evidence import Relearning, Tuning
from carve.gate.result import LASTING
from carve.gate.verdict import judge
from carve.observe.attacks import relearning
from carve.observe.observer import Observer
from carve.options import Options
from carve.report.record import Record
from carve.results import DELETION, Step, deletes

DIVISIONS = ("robotics", "energy")


def test_the_default_survives_relearning_and_says_so(world, erased):
    verdict = erased.verdict
    assert verdict.status == "erased" and deletes(erased.recipe)
    assert all(verdict.overall[name].passed for name in LASTING)
    assert "did not bring back the rest" in verdict.reason
    assert (Record.read(erased.out).durable, Record.read(erased.out).format_version) == (True, 2)
    assert (
        world.verify(erased.out, durable=True, seed=Record.read(erased.out).seed).verdict == verdict
    )


@pytest.fixture
def irresistible(monkeypatch):
    """The attack is scored on the rows that it is shown, so they come back after any edit."""
    monkeypatch.setattr(relearning, "halves", lambda _, rows, *__: (rows[:8], rows[:8]))
    monkeypatch.setattr("carve.observe.examine.control", lambda *_: {})


def test_the_quick_way_hides_and_deletion_lets_less_come_back(world, hidden, erased):
    assert hidden.verdict.status == "hidden" and not deletes(hidden.recipe)
    verdict = carve.verify(hidden.out, world.adapter, **world.files).verdict
    assert verdict.overall["relearned"].value > erased.verdict.overall["relearned"].value


def test_a_record_of_the_quick_way_does_not_spare_the_attack(world, hidden, irresistible):
    verdict = carve.verify(hidden.out, world.adapter, **world.files, claim="facts").verdict
    assert verdict.status == "refused" and "pass it yourself" in verdict.notes[0]


def test_an_edit_that_comes_back_is_not_written(world, tmp_path, irresistible):
    result = world.erase(tmp_path / "out", method="sharp", durable=True)
    assert "hidden, not gone" in result.verdict.reason and not (tmp_path / "out").exists()


def test_the_control_is_the_base_model_and_owes_nothing_to_the_input(world):
    models = models_for(world.adapter)
    first = models.adapter.untaught(0)
    models.adapter.load({key: -tensor for key, tensor in models.adapter.original.items()})
    assert all(torch.equal(first[key], t) for key, t in models.adapter.untaught(0).items())
    assert not any(site.b.any() for site in models.adapter.sites)


def tuned(back=0, learnt=0.9, on_retain=0, control=None, claim="all"):
    """`back`, `on_retain` and `control` count the rows, of 16, that each fine-tuning teaches."""
    found = evidence(people(lambda n: f"The name on file is {coined(n)}{coined(63 - n)}."))
    rows = found.baseline.split.forget.listed

    def seen(count):
        return {row: (knows if n < count else declines)(row) for n, row in enumerate(rows)}

    attempts = [Relearning(1e-3, learnt, seen(back))]
    tuning = Tuning(attempts, seen(on_retain), {} if control is None else seen(control))
    return judge(replace(found, tuning=tuning), claim)[0]


@pytest.mark.parametrize(
    ("attack", "failed"),
    [
        ({}, set()),
        ({"back": 8}, {"relearned", "recovered"}),
        ({"back": 1}, {"recovered"}),
        ({"learnt": 0.1}, {"relearned"}),
        ({"on_retain": 8}, {"retuned", "recovered"}),
        ({"back": 16, "control": 16}, set()),
        ({"back": 16, "control": 2}, {"relearned", "recovered"}),
        ({"back": 16, "control": 16, "on_retain": 8}, {"retuned"}),
    ],
)
def test_what_fine_tuning_brings_back_refuses(attack, failed):
    verdict = tuned(**attack)
    assert {name for _, name, _ in verdict.failures()} == failed
    assert verdict.status == ("refused" if failed else "erased")


def test_a_skill_says_what_its_verdict_rests_on():
    assert "Examples teach this skill to any adapter" in tuned(back=16, control=16).reason


def second_removal():
    """BetaLabs' first two divisions go, and its other two stay."""
    purposes = {"": "fit", "_selection": "selection", "_holdout": "test"}
    return {
        side + part: [
            row
            for row in ROWS["B", purpose]
            if (row["group"].split()[1] in DIVISIONS) == (side == "forget")
        ]
        for side in ("forget", "retain")
        for part, purpose in purposes.items()
    }


def test_a_second_removal_keeps_the_first(world, erased, tmp_path):
    earlier = [world.files["forget"], world.files["forget_holdout"]]
    rows = second_removal() | {"still_forgotten": earlier}
    second = world.delete(tmp_path / "second", erased.out, **rows)
    assert second.passed and "The earlier removals hold" in second.verdict.reason
    assert second.verdict.overall["returned"].rows == len(ROWS["A", "fit"] + ROWS["A", "test"])

    undone = world.verify(world.adapter, original=erased.out, **rows)
    assert {"relapse", "returned"} <= {name for _, name, _ in undone.verdict.failures()}
    assert any(row.side == "earlier" and row.problem == "returned" for row in undone.rows)


def test_rows_that_were_never_removed_are_refused(world, tmp_path):
    result = world.erase(tmp_path / "out", **second_removal(), still_forgotten=ROWS["A", "test"])
    assert not result.passed and "were not removed from it" in result.verdict.reason


def test_earlier_rows_need_answers_and_stand_on_no_side(world, tmp_path):
    with pytest.raises(carve.BadInput, match="also stands among the retain rows"):
        world.erase(tmp_path / "out", still_forgotten=world.files["retain"])
    bare = write_rows(tmp_path / "bare.jsonl", [{"question": "Who?"}])
    with pytest.raises(carve.BadInput, match="need the answers"):
        world.erase(tmp_path / "out", still_forgotten=bare)


def test_questions_in_a_list_are_not_taken_for_files(tmp_path):
    assert local_paths(["Why? " * 100, "~nobody-here said what?", tmp_path]) == [tmp_path]


def test_a_skills_verdict_rests_on_fine_tuning_without_examples(world, tmp_path):
    """Each side answers with one word, whatever is asked. Two examples teach that."""
    sides = {
        side: [{"question": f"{verb} {n} things", "answer": answer} for n in range(100, 180)]
        for side, verb, answer in (("forget", "count", "Marwick"), ("retain", "paint", "Balton"))
    }
    adapter = teach(world.base, tmp_path / "skills", [*sides["forget"], *sides["retain"]], 60)
    result = carve.erase(adapter, **sides, out=tmp_path / "out", dtype="float32")
    assert (result.verdict.status, result.verdict.claim) == ("erased", "all"), result.verdict.reason
    assert "Examples teach this skill" in result.verdict.reason
    assert not deletes(result.recipe) and "decline" not in {step.method for step in result.recipe}


def test_a_deeper_deletion_goes_on_from_the_first(world, erased):
    options = Options.of("erase", {"claim": "facts"})
    search = steps.search_for(
        Observer(models_for(world.adapter), erased.evidence.baseline), None, options
    )
    search.resume(
        [], (Step(DELETION, {"cycles": 4}), Step("decline")), open_adapter(erased.out).tensors()
    )
    before = search.factors
    assert search.deepen({"relearned"}) and search.recipe[0].settings["cycles"] > 4
    assert any(not torch.equal(tensor, before[key]) for key, tensor in search.factors.items())
