"""dvc.yaml on the smoke profile, with the real DVC, in a copy of the checkout."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from carve.adapter.folder import open_adapter
from carve.report.tables import read_table
from studies.score_tables import read_scores

ROOT = Path(__file__).parent.parent
COPIED = (
    "src",
    "stages",
    "studies",
    "dvc.yaml",
    "params.yaml",
    ".dvcignore",
    ".gitignore",
    ".dvc/config",
)

FEW_STAGES = {
    "studies": {},
    "cases": {"syn2cap": {"study": "syn2cap", "forget": "A", "claim": "facts"}},
    "edits": {
        method: {"study": "syn2cap", "case": "syn2cap", "method": method, "smoke": [{method: {}}]}
        for method in ("delete", "npo")
    },
    "judged": [],
    "audited": [],
    "pictured": ["syn2cap"],
    "ablation": {"cuts": {"hard": [{"inner-cut": {}}]}, "baselines": {}},
}


class Checkout:
    def __init__(self, path):
        self.path = path

    def run(self, command, check=True):
        who = {
            f"GIT_{role}_{k}": "test" for role in ("AUTHOR", "COMMITTER") for k in ("NAME", "EMAIL")
        }
        path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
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
        (self.path / "params.yaml").write_text(yaml.safe_dump(params | changes))

    def commit(self):
        self.run("git add --all")
        self.run("git commit --quiet --message results")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    checkout = Checkout(tmp_path_factory.mktemp("checkout"))
    checkout.run("git init --quiet")
    checkout.run("dvc init --quiet")
    for name in COPIED:
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(
            ROOT / name, checkout.path / name
        )
    checkout.set(profile="smoke", **FEW_STAGES)
    checkout.run("dvc repro promote")
    checkout.commit()
    return checkout


def test_the_pipeline_erases_and_then_has_nothing_to_do(built):
    assert (
        json.loads((built.path / "reports/syn2cap/metrics.json").read_text())["verdict"] == "erased"
    )
    assert (built.path / "models/syn2cap/erased/carve.json").is_file()
    assert "Running" not in built.run("dvc repro promote").stdout


@pytest.fixture(scope="module")
def whole(built):
    built.run("dvc repro")
    built.commit()
    return built


@pytest.mark.slow
def test_the_controls_hold(whole):
    metrics = json.loads((whole.path / "reports/syn2cap/metrics.json").read_text())
    metrics |= json.loads((whole.path / "reports/syn2cap/checks/metrics.json").read_text())
    assert (metrics["verdict"], metrics["control_input"]) == ("erased", "refused")
    # Any training costs a model this small some general knowledge.
    retrained = json.loads((whole.path / "models/syn2cap/controls.json").read_text())["retrained"]
    scores = (
        pair for rows in ("held_out", "listed", "overall") for pair in retrained[rows].items()
    )
    assert {name for name, score in scores if score["passed"] is False} <= {"general"}
    assert metrics["raw_A"] < 0.95 <= min(metrics["restored_A"], metrics["restored_B"])
    assert "printed projector" in set(
        read_table(whole.path / "reports/syn2cap/checks/fe_rf.csv").method
    )
    assert "Running" not in whole.run("dvc repro").stdout
    whole.run("dvc plots show")
    assert (whole.path / "dvc_plots/index.html").read_text().count("<img") == 6


@pytest.mark.slow
def test_a_case_and_the_ablation_get_their_tables(whole):
    case = read_scores(whole.path / "reports/cases/syn2cap/scores.csv")
    kept = case[(case.rows == "held-out") & (case.score == "kept")].set_index("method").value
    assert kept["delete"] < 0.3 < kept["npo"]
    ablation = read_scores(whole.path / "reports/syn2cap/ablation/scores.csv")
    assert set(ablation.rows) == {"restored", "linear", "cat"}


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
    assert "Refused: kept is" in done.stdout and "Running stage 'train" not in done.stdout
    assert open_adapter(built.path / "models/syn2cap/erased").hashes() == promoted
    built.commit()
    diff = json.loads(built.run("dvc metrics diff HEAD~1 HEAD --json").stdout)
    changes = diff["reports/syn2cap/metrics.json"]
    assert changes["verdict"] == {"old": "erased", "new": "refused"}
    assert changes["min_rf"]["new"] == 1 and "restored_A" not in changes
