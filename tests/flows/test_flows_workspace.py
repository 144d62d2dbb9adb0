import json
import sys
from pathlib import Path

import pytest
from dvc.utils.serialize import modify_yaml
from flow_harness import commit_all, dvc, run

from flows.graph import study_stages
from flows.processes import prepend_path
from flows.results import result_name, save_experiment
from flows.workspace import create_workspace, link_ignored_inputs, read_lock, resume


@pytest.fixture
def journal(toy, monkeypatch):
    monkeypatch.setenv("TOY_CONTROL", str(toy.parent))
    monkeypatch.setenv("PATH", prepend_path("PATH", Path(sys.executable).parent))
    return toy.parent / "journal"


def add_own_entries(checkout, *names):
    (checkout / "data").mkdir()
    (checkout / "data/forget.txt").write_text("ignored by Git")
    entries = {name: {"forget": "data/forget.txt", "out": f"out-{name}"} for name in names}
    with modify_yaml(checkout / "params.yaml") as params:
        params["own"] = entries


def prepared(checkout, study):
    workspace = create_workspace(checkout, study)
    stages = study_stages(workspace.root, study)
    resume(workspace, stages)
    link_ignored_inputs(workspace, stages)
    return workspace, stages


def test_a_study_brings_what_it_needs_from_other_studies(toy):
    with (toy / "dvc.yaml").open("a") as pipeline:
        pipeline.write("  audit: {cmd: x, deps: [models/toy/adapter], meta: {study: later}}\n")

    stages = study_stages(toy, "later")

    assert [(stage.name, stage.upstream) for stage in stages] == [
        ("data", ()),
        ("train", ("data",)),
        ("audit", ("train",)),
    ]


def test_the_form_runs_only_its_own_entry(toy):
    add_own_entries(toy, "a", "ba")

    assert [s.name for s in study_stages(toy, "own", "a")] == ["own-cut@a", "own-promote@a"]


def test_uncached_stages_resume_even_after_a_run_that_stopped_early(toy, journal):
    add_own_entries(toy, "a")
    dvc(prepared(toy, "own")[0].root, "repro", "own-cut@a")
    create_workspace(toy, "own")

    dvc(prepared(toy, "own")[0].root, "repro", "own-promote@a")

    assert journal.read_text().split() == ["own_cut", "own_promote"]


def test_an_experiment_holds_uncommitted_edits_but_no_untracked_file(toy, journal):
    (toy / "prefect.yaml").unlink()
    (toy / "probes.jsonl").write_text("private")
    (toy / "stage.py").write_text((toy / "stage.py").read_text().replace("0.93", "0.97"))
    workspace, stages = prepared(toy, "syn2cap")
    dvc(workspace.root, "repro", "report", "promote")
    finished = [stage for stage in stages if stage.name != "promote"]

    save_experiment(workspace, stages, finished, "edited", "A run")

    assert (workspace.root / "probes.jsonl").exists()
    assert "edited" in dvc(toy, "exp", "list")
    assert json.loads(dvc(toy, "metrics", "diff", "HEAD", "edited", "--json"))[
        "reports/syn2cap/metrics.json"
    ]["fe"]["new"] == pytest.approx(0.97)
    ref = run(toy, "git", "for-each-ref", "--format=%(refname)", "refs/exps").strip()
    files = run(toy, "git", "ls-tree", "-r", "--name-only", ref).split()
    assert "stage.py" in files
    assert not {"probes.jsonl", "prefect.yaml"} & set(files)
    assert "promote" in read_lock(workspace.root)
    assert "promote" not in run(toy, "git", "show", f"{ref}:dvc.lock")


def test_an_experiment_drops_the_commits_report_if_the_run_never_reached_it(toy, journal):
    dvc(toy, "repro", "report")
    commit_all(toy)
    workspace, stages = prepared(toy, "syn2cap")

    save_experiment(workspace, stages, [], "early", "A run")

    diff = json.loads(dvc(toy, "metrics", "diff", "HEAD", "early", "--json"))
    assert diff["reports/syn2cap/metrics.json"]["verdict"] == {"old": "passed", "new": None}


def test_result_names_are_safe_and_never_reused(toy):
    assert result_name(toy, "../my run?") == "my-run"
    (toy / "runs/my-run").mkdir()
    assert result_name(toy, "my run") == "my-run-2"
