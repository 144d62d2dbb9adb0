"""A run's own copy of the checkout. Stages write here, so no crash can harm the checkout."""

import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dvc.repo import Repo
from dvc.utils.serialize import dump_yaml, load_yaml

from flows.graph import Stage
from flows.processes import git
from flows.project import runs_folder


@dataclass(frozen=True)
class Workspace:
    checkout: Path
    root: Path
    commit: str
    has_remote: bool
    has_uncommitted_work: bool
    checkout_lock: dict[str, Any]


def create_workspace(checkout: Path, study: str) -> Workspace:
    """Copy the checkout as it is now, uncommitted work included, and share its DVC cache."""
    root = runs_folder(checkout) / ".workspaces" / study
    # If `previous` is still there, the last run stopped before it had taken anything over.
    if root.exists() and not _previous(root).exists():
        root.rename(_previous(root))
    remove(root)

    commit = git(checkout, "rev-parse", "HEAD")
    git(checkout, "clone", "--quiet", "--shared", "--no-checkout", ".", str(root))
    git(root, "update-ref", "--no-deref", "HEAD", commit)
    tracked = _copy_files(checkout, root, "--cached")
    _copy_files(checkout, root, "--others", "--exclude-standard")
    stage_files(root, tracked)
    return Workspace(
        checkout=checkout,
        root=root,
        commit=commit,
        has_remote=_share_dvc_storage(checkout, root),
        has_uncommitted_work=bool(git(checkout, "--no-optional-locks", "status", "--porcelain")),
        checkout_lock=read_lock(root),
    )


def resume(workspace: Workspace, stages: list[Stage]) -> None:
    """Take over from the study's last run what DVC's run cache cannot give back."""
    previous = _previous(workspace.root)
    finished, lock = read_lock(previous), read_lock(workspace.root)
    for stage in stages:
        if stage.in_run_cache or stage.name not in finished:
            continue
        if all((previous / path).exists() for path in stage.outputs):
            for path in stage.outputs:
                remove(workspace.root / path)
                (workspace.root / path).parent.mkdir(parents=True, exist_ok=True)
                (previous / path).rename(workspace.root / path)
            lock[stage.name] = finished[stage.name]
    write_lock(workspace.root, lock)
    remove(previous)


def link_ignored_inputs(workspace: Workspace, stages: list[Stage]) -> None:
    """Let stages read inputs that neither Git nor DVC tracks."""
    outputs = [path for stage in stages for path in stage.outputs]
    for path in sorted({path for stage in stages for path in stage.inputs}):
        source, link = workspace.checkout / path, workspace.root / path
        is_made = any(path.is_relative_to(out) or out.is_relative_to(path) for out in outputs)
        if source.exists() and not link.exists() and not is_made:
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(source)


def read_lock(root: Path) -> dict[str, Any]:
    lock = root / "dvc.lock"
    return dict(load_yaml(lock).get("stages", {})) if lock.exists() else {}


def write_lock(root: Path, stages: dict[str, Any]) -> None:
    dump_yaml(root / "dvc.lock", {"schema": "2.0", "stages": stages})


def stage_files(root: Path, paths: Iterable[Path]) -> None:
    listing = "".join(f"{path}\0" for path in paths)
    git(root, "update-index", "--add", "-z", "--stdin", stdin=listing)


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _previous(root: Path) -> Path:
    return root.with_name(f"{root.name}.previous")


def _copy_files(checkout: Path, root: Path, *selection: str) -> list[Path]:
    listed = map(Path, git(checkout, "ls-files", "-z", *selection).split("\0"))
    files = [path for path in listed if (checkout / path).is_file()]
    for path in files:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        # Follows links: a stage must not write through one into the checkout.
        shutil.copy2(checkout / path, root / path)
    return files


def _share_dvc_storage(checkout: Path, root: Path) -> bool:
    """Use the checkout's cache and remotes. Returns whether it has a default remote."""
    with Repo(str(checkout)) as source, Repo(str(root)) as copy:
        remote = source.config["core"].get("remote")
        with copy.config.edit("local") as config:
            # DVC has made relative paths absolute, so they still hold from the copy.
            config["remote"] = source.config["remote"]
            config["cache"] = {**source.config["cache"], "dir": source.cache.local_cache_dir}
            config["core"]["site_cache_dir"] = str(root / ".dvc" / "tmp" / "site")
            if remote:
                config["core"]["remote"] = remote
    return bool(remote)
