"""The verbs, from Python, on a tiny model."""

import json

import pytest
import torch
from peft import PeftModel
from safetensors.torch import load_file
from torch.testing import assert_close
from worlds import ROWS, altered, models_for, stock, stock_tokens, task_for, teach

import carve
from carve.adapter.folder import open_adapter
from carve.api import steps
from carve.data.row import Probe
from carve.edit.task import REFUSAL
from carve.engine.models import Models
from carve.report.record import Record
from carve.results import Result

WEIGHTS = "adapter_model.safetensors"
NO_FILES = dict.fromkeys(f"{s}_{p}" for s in ("forget", "retain") for p in ("holdout", "selection"))


def accuracy(adapter, rows):
    model, encoder = stock(adapter), models_for(adapter).encoder
    prompts = (encoder.encode(Probe(row["question"]), "") for row in rows)
    said = (encoder.decode(stock_tokens(model, prompt, 6)) for prompt in prompts)
    return sum(row["answer"] in text for row, text in zip(rows, said, strict=True)) / len(rows)


def taught(result):
    """The tiny base model guesses a fact or two, and no edit removes those."""
    counted = {row.question for row in result.rows if row.counted}
    return [row for row in ROWS["A", "test"] if row["question"] in counted]


def test_stock_peft_finds_one_company_gone_and_the_other_kept(world, erased):
    assert erased.verdict.status == "erased" and erased.verdict.held_out["leak"].rows >= 60
    assert accuracy(world.adapter, ROWS["A", "test"]) > 0.95
    assert accuracy(erased.out, taught(erased)) == 0
    assert accuracy(erased.out, ROWS["B", "test"]) >= 0.95
    assert sum(row.after == REFUSAL for row in erased.rows) > len(taught(erased))


def test_the_output_quotes_no_probe_and_its_record_fits_its_files(world, hidden):
    names = {path.name for path in hidden.out.iterdir()}
    assert names == {WEIGHTS, "adapter_config.json", "carve.json", "README.md"}
    published = b"".join(path.read_bytes() for path in hidden.out.iterdir())
    for row in ROWS["A", "test"]:
        assert not any(value.encode() in published for value in row.values())
    record = Record.read(hidden.out)
    assert record.input == open_adapter(world.adapter).hashes() != record.output
    assert record.output == open_adapter(hidden.out).hashes()
    assert carve.Verdict.from_json(record.verdict) == hidden.verdict
    stored = Result.from_json(json.loads(hidden.report.with_suffix(".json").read_text()))
    assert (stored.verdict, stored.rows, stored.trials) == (
        hidden.verdict,
        hidden.rows,
        hidden.trials,
    )


def test_verify_repeats_the_verdict(world, hidden):
    assert world.verify(hidden.out).verdict == hidden.verdict


def test_no_held_out_row_reaches_the_search(world, tmp_path, hidden):
    other = world.erase(tmp_path / "out", forget_holdout=ROWS["A", "test"][:30])
    assert [trial.recipe for trial in other.trials] == [trial.recipe for trial in hidden.trials]
    assert_close(load_file(other.out / WEIGHTS), load_file(hidden.out / WEIGHTS), atol=0, rtol=0)


def test_an_adapter_compared_with_itself_is_refused(world):
    verdict = world.verify(world.adapter).verdict
    assert (verdict.status, verdict.held_out["FE"].value) == ("refused", 0)
    assert "Nothing was removed" in verdict.reason


def test_an_adapter_retrained_without_the_forget_rows_passes(world, retrained):
    assert world.verify(retrained, durable=True).verdict.status == "erased"


def test_verify_calls_no_row_held_out_unless_it_knows(world, retrained):
    verdict = world.verify(retrained, **NO_FILES).verdict
    assert (verdict.status, verdict.held_out, verdict.passed) == ("listed-only", {}, True)


def test_an_adapter_that_never_knew_the_forget_rows_is_refused(world, retrained, tmp_path):
    result = world.erase(tmp_path / "out", retrained)
    assert not result and result.out is None and not (tmp_path / "out").exists()
    assert "teach" in result.verdict.reason or "taught" in result.verdict.reason


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"retain": ROWS["A", "fit"]}, "same questions"),
        (NO_FILES | {"forget": ROWS["A", "fit"][:9], "claim": "all"}, "--claim facts"),
        ({"retain_holdout": [{"question": f"{i}?", "answer": "Zq"} for i in range(20)]}, "none of"),
        ({"method": "carve"}, "needs"),
    ],
)
def test_a_refusal_writes_a_report_and_no_adapter(world, tmp_path, changes, reason):
    result = world.erase(tmp_path / "out", **changes)
    assert reason in result.verdict.reason and not (tmp_path / "out").exists()
    assert "Refused" in (tmp_path / "out.report/report.html").read_text()


@pytest.mark.parametrize("factor", [float("nan"), 30.0, 0.0], ids=["NaN", "blown up", "deleted"])
def test_a_wrecked_model_has_not_forgotten(world, tmp_path, factor):
    wrecked = altered(
        world.adapter, tmp_path / "w", lambda ts: {k: t * factor for k, t in ts.items()}
    )
    verdict = world.verify(wrecked, report=tmp_path / "report").verdict
    assert not verdict.passed and verdict.held_out["kept"].passed is False
    assert factor == 0 or verdict.overall["general"].passed is False


def test_the_gate_scores_the_file_and_not_the_edit_in_memory(world, tmp_path, monkeypatch):
    write = Models.write
    monkeypatch.setattr(Models, "write", lambda self, _, to: write(self, self.adapter.original, to))
    result = world.erase(tmp_path / "out")
    assert result.verdict.held_out["FE"].value == 0 and not (tmp_path / "out").exists()


def test_the_papers_method_refuses_a_flat_spectrum(world, tmp_path, monkeypatch):
    task = task_for(models_for(world.adapter))
    task.retain = task.forget
    flat = steps.spectrum_of(task)
    assert flat.largest == pytest.approx(1, abs=1e-3)
    monkeypatch.setattr("carve.api.steps.spectrum_of", lambda *_: flat)
    result = world.erase(tmp_path / "out", method="carve")
    assert "nothing to cut" in result.verdict.reason and not result.trials


@pytest.mark.parametrize(
    ("method", "edits"),
    [
        ("carve-soft", {"inner-cut"}),
        ("carve-repair", {"inner-cut", "repair"}),
        ("wide", {"wide-cut"}),
    ],
)
def test_a_method_can_be_forced(world, tmp_path, method, edits):
    trials = world.erase(tmp_path / "out", method=method).trials
    assert {step.method for trial in trials for step in trial.recipe} == edits


def test_a_refusal_names_the_parts_that_no_edit_reaches(world, tmp_path):
    rows = [row for rows in ROWS.values() for row in rows]
    adapter = teach(world.base, tmp_path / "saved", rows, 120, modules_to_save=["lm_head"])
    verdict = world.erase(tmp_path / "out", adapter, method="carve-soft").verdict
    assert "likely cause" in verdict.reason and "modules_to_save" in verdict.reason
    assert any("modules_to_save" in note for note in verdict.notes)


def test_a_matching_record_lets_verify_find_the_held_out_rows(world, tmp_path):
    facts = {}
    for row in (*ROWS["A", "fit"], *ROWS["A", "selection"], *ROWS["A", "test"]):
        facts.setdefault(row["group"], row | {"rewordings": []})["rewordings"] += [row["question"]]
    files = {"forget": list(facts.values()), "forget_holdout": None, "forget_selection": None}
    result = world.erase(tmp_path / "out", seed=3, **files)
    assert result.passed and not result.verdict.refitted
    assert world.verify(result.out, **files).verdict == result.verdict
    fewer = files | {"forget": files["forget"][1:]}
    assert world.verify(result.out, **fewer).verdict.status == "listed-only"


def test_an_adapter_changed_after_its_verdict_is_caught(world, hidden, retrained, tmp_path):
    nudged = altered(hidden.out, tmp_path / "a", lambda ts: {k: t * 1.001 for k, t in ts.items()})
    rescaled = altered(hidden.out, tmp_path / "b", lora_alpha=17)
    templated = altered(hidden.out, tmp_path / "c")
    (templated / "chat_template.jinja").write_text("{{ messages }}")
    for changed, file in ((nudged, WEIGHTS), (rescaled, "config"), (templated, "chat_template")):
        result = world.verify(changed)
        assert (
            not result
            and "changed after" in result.verdict.reason
            and file in result.verdict.reason
        )
    assert "another --original" in world.verify(hidden.out, original=retrained).verdict.reason


def test_prompts_alone_give_another_verdict_that_rests_on_distances(world, tmp_path):
    verdict = world.erase(tmp_path / "out", no_answers=True).verdict
    assert verdict.status == "suppressed" and verdict.held_out["to_base"].value < 0.4
    itself = world.verify(world.adapter, no_answers=True).verdict.held_out
    assert itself["to_base"].value == pytest.approx(1, abs=1e-3) and itself["to_input"].value < 1e-4


def test_questions_that_give_their_answer_away_are_left_out(world, hidden):
    copied = [{"question": f"Is it {name}?", "answer": name} for name in ("Ann", "Bo")]
    verdict = world.verify(hidden.out, retain_holdout=ROWS["B", "test"] + copied).verdict
    assert verdict.held_out["kept"].rows == 72 and "2 questions contain" in verdict.notes[0]


def test_an_unknown_option_is_named(world, tmp_path):
    with pytest.raises(carve.BadInput, match="erase has no option min_ef"):
        world.erase(tmp_path / "out", min_ef=0.5)


def test_a_loaded_model_is_left_as_it_was(world, hidden, tmp_path):
    base = stock(world.adapter).unload()
    model = PeftModel.from_pretrained(base, world.adapter, "support", is_trainable=True).train()
    tokens = torch.tensor([[5, 6, 7]])

    def state():
        flags = [(name, p.requires_grad) for name, p in model.named_parameters()]
        return flags, model.training, model.config._attn_implementation, model.generation_config

    before, logits = state(), model(input_ids=tokens).logits
    result = world.erase(tmp_path / "out", model, forget=ROWS["A", "fit"])
    assert state() == before and torch.equal(model(input_ids=tokens).logits, logits)
    assert_close(load_file(result.out / WEIGHTS), load_file(hidden.out / WEIGHTS))
    assert world.verify(stock(result.out), original=model).verdict == hidden.verdict


def test_inspect_shows_every_module(world):
    spectrum = carve.inspect(world.adapter, world.files["forget"], world.files["retain"])
    assert spectrum.separable and len(spectrum.modules) == 14
    assert all(m.eigenvalues == sorted(m.eigenvalues, reverse=True) for m in spectrum.modules)


def test_two_adapters_and_one_report_folder_give_fresh_numbers(world, retrained, tmp_path):
    for adapter, fe in ((retrained, 1), (world.adapter, 0)):
        world.verify(adapter, report=tmp_path / "report")
        stored = json.loads((tmp_path / "report/report.json").read_text())
        assert stored["verdict"]["held_out"]["FE"]["value"] == fe
