"""Keep what a run made: as a DVC experiment, and as files under runs/."""

import re
import shutil
from pathlib import Path

from dvc.repo.experiments.refs import ExpRefInfo

from flows.graph import Stage
from flows.processes import git
from flows.project import runs_folder
from flows.workspace import Workspace, read_lock, stage_files, write_lock

REPORTS = Path("reports")
PUBLISHABLE_SUFFIXES = (".md", ".csv", ".png", ".json")


def result_name(checkout: Path, run_name: str) -> str:
    """The run's name, made fit for a folder and a Git ref, and numbered if it is taken."""
    stem = re.sub(r"[^A-Za-z0-9_]+", "-", run_name).strip("-")[:80] or "run"
    refs = git(checkout, "for-each-ref", "--format=%(refname)", "refs/exps", "refs/heads")
    taken = {ref.rpartition("/")[2] for ref in refs.splitlines()}
    taken |= {path.name for path in runs_folder(checkout).iterdir()}
    name, number = stem, 1
    while name in taken:
        number += 1
        name = f"{stem}-{number}"
    return name


def report_files(workspace: Workspace, finished: list[Stage]) -> list[Path]:
    """The finished stages' files under reports/. Uncached files elsewhere may be private."""
    outputs = [
        workspace.root / path
        for stage in finished
        for path in stage.outputs
        if path.is_relative_to(REPORTS)
    ]
    files = (file for out in outputs for file in (out, *sorted(out.rglob("*"))) if file.is_file())
    return [file.relative_to(workspace.root) for file in files]


def export_results(workspace: Workspace, finished: list[Stage], name: str) -> list[Path]:
    """Copy the reports and the end products to runs/NAME, and return the copies."""
    folder = runs_folder(workspace.checkout) / name
    products = [path for stage in finished if stage.is_final for path in stage.cached_outputs]
    paths = report_files(workspace, finished)
    paths += [path for path in products if not path.is_relative_to(REPORTS)]
    for path in paths:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        copy = shutil.copytree if (workspace.root / path).is_dir() else shutil.copy
        copy(workspace.root / path, folder / path)
    return [folder / path for path in paths]


def save_experiment(
    workspace: Workspace, stages: list[Stage], finished: list[Stage], name: str, description: str
) -> None:
    """Commit the workspace, and give the checkout that commit as a DVC experiment.

    `dvc exp save` would record stages that never ran as up to date, and would copy
    `cache: false` outputs, which may be private, into the cache.
    """
    root = workspace.root
    lock = read_lock(root)
    ran = {stage.name: lock[stage.name] for stage in finished if stage.name in lock}
    write_lock(root, {**workspace.checkout_lock, **ran})
    cached = [path for stage in finished for path in stage.cached_outputs]
    reports = [
        path
        for path in report_files(workspace, finished)
        if path.suffix in PUBLISHABLE_SUFFIXES and not any(map(path.is_relative_to, cached))
    ]
    git(root, "add", "--update")
    # A stage that was refused, or never reached, must not seem to have written the commit's files.
    stale = [str(path) for stage in stages if stage not in finished for path in stage.outputs]
    if stale:
        git(root, "rm", "-r", "--cached", "--force", "--ignore-unmatch", "--", *stale)
    stage_files(root, [Path("dvc.lock"), Path("params.yaml"), *reports])
    write_lock(root, lock)  # the next run resumes from all of it

    author = ("-c", "user.name=CARVE flow", "-c", "user.email=flow@localhost")
    tree = git(root, "write-tree")
    commit = git(root, *author, "commit-tree", "-p", workspace.commit, tree, stdin=description)
    ref = str(ExpRefInfo(workspace.commit, name))
    git(root, "update-ref", ref, commit)
    git(workspace.checkout, "fetch", "--quiet", "--no-write-fetch-head", str(root), f"{ref}:{ref}")
