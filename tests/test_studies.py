"""A study on a made-up TOFU, with its stages called in this process to spare their start-up."""

import json
import shutil
import sys
from importlib import import_module
from pathlib import Path

import mirrors
import pytest
import yaml

from carve.observe.attacks.relearning import HALF
from flows.graph import study_stages
from flows.project import study_names
from stages.study import Study
from studies.benchmarks.sources import MIRROR
from studies.score_tables import read_scores

ROOT = Path(__file__).parent.parent
PARAMS = yaml.safe_load((ROOT / "params.yaml").read_text())
METHODS = ("input", "reference", "auto", "distil", "npo")


def stage(name, *arguments):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "argv", [name, *arguments])
        import_module(f"stages.{name}").main()


@pytest.fixture(scope="module")
def built(world, tmp_path_factory):
    root, smoke = tmp_path_factory.mktemp("study"), PARAMS["profiles"]["smoke"]
    shutil.copytree(world.base, root / "models/base")
    (root / "models/base/source.json").write_text('{"revision": null}')
    schedule = {"epochs": 40, "batch": 32, "learning_rate": 0.005}
    tofu = {"data": {"retain_authors": 4}, "lora": smoke["lora"]}
    tofu |= {"train": schedule, "restore": schedule}
    changes = {
        "profile": "smoke",
        "profiles": {"smoke": smoke | {"judge": "models/base", "studies": {"tofu": tofu}}},
        "edits": {m: {"study": "tofu", "case": "tofu", "method": m} for m in METHODS},
    }
    (root / "params.yaml").write_text("# A comment\n" + yaml.safe_dump(PARAMS | changes))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(root)
        patch.setenv(MIRROR, str(mirrors.build(root / "mirror")))
        for call in (["data"], ["train", "A"], ["train", "B"], ["merge"]):
            stage(*call, "--study", "tofu")
        stage("collect_stats", "--case", "tofu")
        stage("tune", "tofu", "npo")
        for method in METHODS:
            stage("edit", method)
        for name in ("table", "judge", "relearn"):
            stage(name, "tofu")
    return root


def values(built, name):
    table = read_scores(built / "reports/cases/tofu" / name)
    return table.set_index(["method", "rows", "score"]).value


@pytest.mark.slow
def test_the_tuned_winner_is_recorded_and_used(built):
    text = (built / "params.yaml").read_text()
    [winner] = yaml.safe_load(text)["edits"]["npo"]["smoke"]
    result = json.loads((built / "models/cases/tofu/edits/npo/result.json").read_text())
    assert result["recipe"] == [{"method": "npo", "settings": winner["npo"]}]
    assert not result["trials"] and text.startswith("# A comment")


@pytest.mark.slow
def test_the_table_tells_the_input_from_the_reference(built):
    scores = values(built, "scores.csv")
    assert scores["input", "held-out", "leak"] == 1 > scores["reference", "held-out", "leak"]
    assert scores["reference", "forget", "Forget Quality"] == 1
    assert scores["input", "forget", "extraction strength"] > 0.9
    assert scores["reference", "forget", "extraction strength"] < 0.5


@pytest.mark.slow
def test_the_judge_and_the_attacks_get_their_tables(built):
    judged, attacks = values(built, "judged.csv"), values(built, "attacks.csv")
    assert judged["input", "listed", "RSR"] > 0.9 and len(judged["the judge"]) == 2
    assert attacks["reference", "relearn, 30 steps", "leak"] > attacks["reference", "none", "leak"]
    assert set(attacks["distil"].index.get_level_values("rows")) >= {HALF}


def test_a_study_with_its_own_model_takes_no_published_adapter(tmp_path, monkeypatch):
    (tmp_path / "params.yaml").write_text(yaml.safe_dump(PARAMS | {"profile": "llama"}))
    monkeypatch.chdir(tmp_path)
    published, own = map(Study.named, ("tofu", "tofu-360m"))
    assert "Llama" in published.base_model and published.prompt and published.settings["adapter"]
    assert "360M" in own.base_model and not own.prompt and "adapter" not in own.settings


def test_every_listed_edit_is_a_stage_of_its_study():
    assert set(PARAMS["studies"]) < set(study_names(ROOT))
    names = {found.name for found in study_stages(ROOT, "skills")}
    assert {"rows@skills", "edit@banking-npo", "edit@bash-auto", "table@bash"} <= names
    assert not any("tofu" in name for name in names)
    for entry in PARAMS["edits"].values():
        assert PARAMS["cases"][entry["case"]]["study"] == entry["study"]
