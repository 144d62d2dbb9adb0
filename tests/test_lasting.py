"""Removals that must outlast fine-tuning, and later removals."""

import pytest
import torch
from worlds import ROWS, models_for, task_for, write_rows

import carve
from carve.api.inputs import local_paths
from carve.edit.distil import retrain
from carve.report.record import Record

DIVISIONS = ("robotics", "energy")


@pytest.fixture(scope="module")
def durable(world):
    return world.erase(world.folder / "durable", durable=True)


def test_a_durable_removal_survives_relearning_and_says_so(world, durable):
    relearned = durable.verdict.overall["relearned"]
    assert durable.verdict.status == "erased" and relearned.value <= relearned.limit
    assert "did not bring back the rest" in durable.verdict.reason
    assert Record.read(durable.out).durable
    assert world.verify(durable.out).verdict.overall["relearned"] == relearned


def test_a_cut_that_only_hides_is_refused_as_durable(world, erased):
    assert "does not show that fine-tuning" in erased.verdict.reason
    verdict = world.verify(erased.out, durable=True).verdict
    assert [name for _, name, _ in verdict.failures()] == ["relearned"]


def test_the_control_owes_nothing_to_the_input_adapters_directions(world):
    models = models_for(world.adapter)
    task = task_for(models)
    first = retrain(task, epochs=1)
    models.adapter.original = {key: -tensor for key, tensor in models.adapter.original.items()}
    models.adapter.load(models.adapter.original)
    assert all(torch.equal(first[key], t) for key, t in retrain(task, epochs=1).items())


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
    second = world.erase(tmp_path / "second", erased.out, **rows)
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
