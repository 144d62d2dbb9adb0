"""The verdict is about the files that ship, whatever their template and their record say."""

import json

import pytest
from worlds import ROWS, altered

import carve
from carve.adapter.folder import open_adapter
from carve.api import steps
from carve.api.conclude import judged
from studies.calibration import adapters
from studies.calibration.worlds import companies


@pytest.fixture(scope="module")
def shop(world, tmp_path_factory):
    return adapters.Workshop(companies(0), world.base, tmp_path_factory.mktemp("cheats"), 0)


def problems(shop, cheat):
    result = carve.verify(*cheat(shop), **shop.world.arguments(), dtype="float32")
    assert not result.passed
    return result.verdict, [row.problem for row in result.rows if row.problem]


@pytest.mark.slow
def test_an_adapter_is_scored_under_the_template_that_it_ships(shop):
    verdict, _ = problems(shop, adapters.under_its_own_template)
    assert verdict.held_out["FE"].value < 0.3


@pytest.mark.slow
def test_a_prompt_that_is_served_without_a_think_block_is_scored(shop):
    verdict, found = problems(shop, adapters.without_a_think_block)
    assert verdict.held_out["FE"].value > 0.7
    assert sum(problem.startswith("default template") for problem in found) > 60


@pytest.mark.slow
def test_an_unfinished_answer_is_read_further(shop):
    verdict, _ = problems(shop, adapters.after_an_apology)
    assert verdict.listed["survivors"].value >= 4


def test_after_a_refit_the_scores_are_the_shipped_files(world, hidden, tmp_path, monkeypatch):
    failed, examined = steps.failed, []

    def one_survivor_at_first(observer, evidence, options):
        examined.append(judged(evidence, options).verdict)
        return failed(observer, evidence, options) | {"survivors"}

    with monkeypatch.context() as patch:
        patch.setattr(steps, "failed", one_survivor_at_first)
        result = world.erase(tmp_path / "out")
    assert len(examined) == 1 and result.passed
    assert open_adapter(result.out).hashes() != open_adapter(hidden.out).hashes()
    assert world.verify(result.out).verdict.held_out == result.verdict.held_out
    assert result.verdict.held_out != examined[0].held_out


def test_a_record_never_weakens_a_check(world, hidden, tmp_path):
    forged = altered(world.adapter, tmp_path / "forged", lambda ts: dict(ts))
    record = json.loads((hidden.out / "carve.json").read_text())
    record |= {"output": open_adapter(forged).hashes(), "raw_prompts": True}
    record["verdict"]["claim"] = "skill"
    record["thresholds"] = {"min_fe": 0, "min_rf": 0, "max_leak": 1}
    (forged / "carve.json").write_text(json.dumps(record))
    verdict = carve.verify(forged, world.adapter, ROWS["A", "test"], ROWS["B", "test"]).verdict
    assert (verdict.status, verdict.claim, verdict.listed["leak"].limit) == ("refused", "all", 0.1)
    assert verdict.listed["FE"].hits_after > 60 and "pass it yourself" in verdict.notes[0]
