"""dvc.yaml on the smoke profile, with the real DVC, in a copy of the checkout."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import mirrors
import pytest
import yaml
from dvc.repo import Repo

from carve.adapter.folder import open_adapter
from carve.report.tables import read_table
from studies.benchmarks.sources import MIRROR
from studies.score_tables import read_scores

ROOT = Path(__file__).parent.parent
COPIED = (
    "src",
    "stages",
    "flows",
    "studies",
    "dvc.yaml",
    "params.yaml",
    ".dvcignore",
    ".gitignore",
    ".dvc/config",
)

PARAMS = yaml.safe_load((ROOT / "params.yaml").read_text())
NPO = {"case": "syn2cap", "source": "src/carve/baselines/npo.py", "smoke": [{"npo": {}}]}
SMOKE = json.loads(json.dumps(PARAMS["profiles"]["smoke"]))
SMOKE["studies"]["customers"]["train"]["steps"] = 2
EACH_STAGE_ONCE = {
    "profiles": {"smoke": SMOKE},
    "studies": ["syn2cap", "tofu", "customers"],
    "merged": ["syn2cap"],
    "cases": {"syn2cap": PARAMS["cases"]["syn2cap"]},
    "baselines": {
        "syn2cap/reference": PARAMS["baselines"]["syn2cap/reference"],
        "syn2cap/npo": NPO,
    },
    "relearned": {"syn2cap/npo": "curve"},
    "tofu_scored": ["syn2cap/reference"],
    "judged": ["syn2cap/auto"],
    "ablation": {
        "sweep": [1.5],
        "raw": {"hard": [{"inner-cut": {}}]},
        "restored": {"hard": [{"inner-cut": {"threshold": 1.5}}]},
    },
}
# Each stage notes which files it has imported.
SPY = """
import atexit, json, pathlib, sys

@atexit.register
def note():
    if sys.orig_argv[1:2] == ["-m"] and sys.orig_argv[2].startswith("stages."):
        modules = [m for name, m in sys.modules.items() if name.startswith(("carve", "st"))]
        files = [vars(module).get("__file__") or "" for module in modules]
        with pathlib.Path(__file__).with_name("imports").open("a") as notes:
            print(json.dumps([" ".join(sys.orig_argv[1:]), files]), file=notes)
"""


class Checkout:
    def __init__(self, folder, **changes):
        self.path, self.spy = folder / "checkout", folder / "spy"
        self.mirror = mirrors.build(folder / "mirror")
        for each in (self.path, self.spy):
            each.mkdir()
        (self.spy / "sitecustomize.py").write_text(SPY)
        self.run("git init --quiet")
        self.run("dvc init --quiet")
        for name in COPIED:
            copy = shutil.copytree if (ROOT / name).is_dir() else shutil.copy
            copy(ROOT / name, self.path / name)
        self.set(profile="smoke", **changes)

    def run(self, command, check=True):
        who = {
            f"GIT_{role}_{k}": "test" for role in ("AUTHOR", "COMMITTER") for k in ("NAME", "EMAIL")
        }
        path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
        path |= {
            "PYTHONPATH": f"{self.spy}{os.pathsep}{self.path / 'src'}",
            MIRROR: str(self.mirror),
        }
        done = subprocess.run(
            shlex.split(command),
            cwd=self.path,
            env=os.environ | who | path,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert not check or done.returncode == 0, done.stdout
        return done

    def set(self, **changes):
        params = yaml.safe_load((self.path / "params.yaml").read_text())
        (self.path / "params.yaml").write_text(yaml.safe_dump(params | changes, sort_keys=False))

    def commit(self):
        self.run("git add --all")
        self.run("git commit --quiet --message results")

    def reproduce(self):
        """So small a model is refused now and then, as rounding has it. Nothing else may fail."""
        log = self.run("dvc repro --keep-going", check=False).stdout
        failed = set(re.findall(r"'(.+?)'", "".join(re.findall("failed to reproduce .*", log))))
        assert failed <= {"promote@syn2cap"} and bool(failed) <= ("Refused: " in log), log
        return set(re.findall(r"Running stage '(.+)'", log)) - failed

    def read(self, name):
        return json.loads((self.path / name).read_text())

    def undeclared_imports(self):
        notes = dict(map(json.loads, (self.spy / "imports").read_text().splitlines()))
        with Repo(str(self.path)) as repo:
            stages = [stage for stage in repo.index.stages if "-m stages." in stage.cmd]
        assert stages
        return {
            (stage.name, str(file.relative_to(self.path)))
            for stage in stages
            for file in map(Path, notes[stage.cmd.removeprefix("python ")])
            if file.is_relative_to(self.path)
            and not any(file.is_relative_to(dep.fs_path) for dep in stage.deps)
        }


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    checkout = Checkout(tmp_path_factory.mktemp("pipeline"), **EACH_STAGE_ONCE)
    checkout.reproduce()
    checkout.commit()
    return checkout


def test_only_a_pass_is_promoted_and_then_there_is_nothing_to_do(built):
    metrics = built.read("reports/syn2cap/metrics.json")
    assert metrics["FE"] > 0.8 and metrics["RF"] > 0.8
    promoted = (built.path / "models/syn2cap/erased/carve.json").is_file()
    assert metrics["verdict"] == ("erased" if promoted else "refused")
    assert not built.reproduce()


def test_every_kind_of_stage_ran_and_depends_on_all_that_it_imports(built):
    declared, locked = (
        yaml.safe_load((built.path / name).read_text())["stages"]
        for name in ("dvc.yaml", "dvc.lock")
    )
    ran = {"promote", *(name.split("@")[0] for name in locked)}
    assert ran == {name for name in declared if "own-" not in name}
    assert not built.undeclared_imports()


def test_the_metrics_and_the_page_hold_each_method(built):
    metrics = built.read("reports/cases/syn2cap/metrics.json")
    assert metrics["auto"].keys() >= {"verdict", "FE", "RF", "leak", "kept", "FSR", "RSR"}
    assert metrics["auto"]["relearned"] < metrics["npo"]["relearned"]
    assert metrics["reference"]["relearned"] is None
    page = (built.path / "docs/results.md").read_text()
    assert f"| npo | refused | {metrics['npo']['FE']:.2f} |" in page
    ablation = built.path / "reports/cases/syn2cap/ablation"
    assert set(read_scores(ablation / "scores.csv").rows) == {"restored", "linear", "cat"}
    assert set(read_table(ablation / "sweep.csv").method) == {"corrected", "printed"}


@pytest.mark.parametrize("name", ["report/wording.py", "gate/reasons.py", "baselines/npo.py"])
def test_a_message_concerns_no_model_and_a_baseline_no_other(built, name):
    with Repo(str(built.path)) as repo:
        concerned = {
            stage.name.split("@")[0] if "npo" not in stage.name else stage.name
            for stage in repo.index.stages
            for dep in stage.deps
            if (built.path / "src/carve" / name).is_relative_to(dep.fs_path)
        }
    free = {"gate", "report", "promote", "table", "ablation-table", "results"}
    assert concerned - {"part"} == ({"baselines@syn2cap/npo"} if "npo" in name else free)


@pytest.mark.slow
def test_the_whole_smoke_profile_runs_and_its_controls_hold(tmp_path):
    whole = Checkout(tmp_path)
    whole.run("dvc repro collect-stats@tofu")
    whole.run("python -m stages.tune tofu npo --trials 1")
    [winner] = yaml.safe_load((whole.path / "params.yaml").read_text())["baselines"]["tofu/npo"][
        "smoke"
    ]
    whole.reproduce()
    attempt = whole.read("models/edits/tofu/npo/observed/attempt.json")
    assert attempt["recipe"] == [{"method": "npo", "settings": winner["npo"]}]
    assert not attempt["trials"] and not whole.undeclared_imports()
    metrics = whole.read("reports/cases/syn2cap/metrics.json")
    assert metrics["input"]["verdict"] == "refused" and metrics["delete"]["kept"] < 0.3
    # Any training costs a model this small some general knowledge.
    assert metrics["reference"]["failed"] in ("", "general")
    scores = read_scores(whole.path / "reports/cases/tofu/scores.csv")
    values = scores.set_index(["method", "rows", "score"]).value
    assert values["reference", "TOFU forget", "Forget Quality"] == 1
    assert values["reference", "judged", "RSR"] > 0.8
    merge = whole.read("models/syn2cap/merge.json")
    assert sum(merge["raw"].values()) < sum(merge["restored"].values())
    whole.run("dvc plots show")
    assert "overview.png" in (whole.path / "dvc_plots/index.html").read_text()


@pytest.mark.slow
def test_a_part_runs_the_same_graph_and_reuses_its_stages(built):
    changes = {"gate": {"min_rf": 1.0}, "tofu_scored": []}
    part = {"cases": ["syn2cap"], "methods": ["reference"], "params": changes}
    (built.path / "studies/params.yaml").write_text(yaml.safe_dump({"parts": {"strict": part}}))
    try:
        log = built.run("dvc repro studies/dvc.yaml:part@strict").stdout
        metrics = built.read("studies/metrics/strict.json")["syn2cap"]
    finally:
        built.run("git checkout .")
        built.run("git clean -fdq")
    assert list(metrics) == ["auto", "reference"] and "kept" in metrics["auto"]["failed"]
    assert "Running stage 'train" not in log and "Running stage 'repair" not in log


@pytest.mark.slow
def test_the_printed_command_makes_the_same_adapter(built):
    command = built.run("python -m stages.summary").stdout.splitlines()[-1]
    built.run(command.removeprefix(".venv/bin/"))
    staged, by_hand = (built.path / "models/syn2cap" / n for n in ("erased", "erased-by-hand"))
    assert open_adapter(staged).hashes() == open_adapter(by_hand).hashes()
    assert (staged / "carve.json").read_text() == (by_hand / "carve.json").read_text()


@pytest.mark.slow
def test_a_users_adapter_stays_out_of_the_cache_and_survives_a_refusal(
    built, world, hidden, tmp_path
):
    def cached():
        return sorted((built.path / ".dvc/cache/files").rglob("*"))

    files = {name: str(path) for name, path in world.files.items()}
    entry = files | {"adapter": str(world.adapter), "out": str(tmp_path / "out")}
    entry |= {"claim": "facts", "dtype": "float32", "durable": False}
    before = cached()
    try:
        built.set(own={"mine": entry})
        built.run("dvc repro own-promote@mine")
        assert open_adapter(tmp_path / "out").hashes() == open_adapter(hidden.out).hashes()
        assert built.run("git status --short").stdout.split() == [
            "M",
            "dvc.lock",
            "M",
            "params.yaml",
        ]
        built.set(own={"mine": entry | {"retain": entry["forget"]}})
        failed = built.run("dvc repro own-promote@mine", check=False)
    finally:
        built.run("git checkout .")
    assert failed.returncode and "Refused: The forget rows and the retain rows" in failed.stdout
    assert open_adapter(tmp_path / "out").hashes() == open_adapter(hidden.out).hashes()
    assert "Refused" in (tmp_path / "out.report/refused/report.html").read_text()
    assert cached() == before


@pytest.mark.slow
def test_a_stricter_threshold_retrains_nothing_and_shows_in_the_metrics_diff(built):
    promoted = open_adapter(built.path / "models/syn2cap/erased").hashes()
    built.set(gate={"min_fe": 0.9, "min_rf": 1.0, "max_leak": 0.1})
    done = built.run("dvc repro promote", check=False)
    assert "Refused: kept is" in done.stdout and "'repair@syn2cap' didn't" in done.stdout
    assert open_adapter(built.path / "models/syn2cap/erased").hashes() == promoted
    built.commit()
    diff = json.loads(built.run("dvc metrics diff HEAD~1 HEAD --json").stdout.splitlines()[-1])
    changes = diff["reports/syn2cap/metrics.json"]
    assert changes["verdict"] == {"old": "erased", "new": "refused"}
    assert changes["min_rf"]["new"] == 1 and "leak" not in changes
