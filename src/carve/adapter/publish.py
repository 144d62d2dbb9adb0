"""Folders appear whole or not at all, and never at the cost of the user's files."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from carve.errors import BadInput

Folder = str | os.PathLike[str]


@dataclass(frozen=True)
class Destination:
    path: Path
    scratch: Path
    """Beside `path`, so that one rename moves a finished folder into place."""
    replace: bool

    def publish(self, finished: Path) -> None:
        for file in finished.iterdir():
            with file.open("r+b") as written:
                os.fsync(written.fileno())
        if self.path.exists() and not any(self.path.iterdir()):
            self.path.rmdir()
        if self.path.exists():
            if not self.replace:
                raise BadInput(f"{self.path} appeared during the run, and is left as it is.")
            self.path.rename(self.scratch / "previous")
        finished.rename(self.path)


def report_beside(out: Folder) -> Path:
    path = Path(os.path.abspath(Path(out).expanduser()))
    return path.parent / f"{path.name}.report"


def check_apart(option: str, folder: Path, others: Iterable[Path]) -> None:
    """Writing into an input would change it, and replacing a folder around it would delete it."""
    target = folder.expanduser().resolve()
    for other in others:
        source = other.expanduser().resolve()
        if target.is_relative_to(source) or source.is_relative_to(target):
            raise BadInput(
                f"{option} {folder} overlaps {other}, which must stay as it is. Choose a folder "
                "that neither holds it nor lies in it."
            )


@contextmanager
def reserve(out: Folder, replace: bool) -> Iterator[Destination]:
    """Hold `out` for this run alone."""
    path = Path(out).expanduser().resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.parent / f".{path.name}.carve-scratch"
    lock = FileLock(path.parent / f".{path.name}.carve-lock", timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise BadInput(f"Another run is writing {out}. Wait for it, or choose another.") from None
    try:
        _clear(scratch, path)
        _check_replaceable(path, out, replace)
        scratch.mkdir(mode=0o700)
        yield Destination(path, scratch, replace)
    finally:
        _clear(scratch, path)
        lock.release()


def _clear(scratch: Path, path: Path) -> None:
    """Also after a run that was killed, perhaps between the two renames of a replacement."""
    if (scratch / "previous").exists() and not path.exists():
        (scratch / "previous").rename(path)
    shutil.rmtree(scratch, ignore_errors=True)


def _check_replaceable(path: Path, name: Folder, replace: bool) -> None:
    if path.is_file():
        raise BadInput(f"{name} is a file. The output is a folder.")
    if not path.exists() or not any(path.iterdir()):
        return
    if not (path / "adapter_config.json").is_file():
        raise BadInput(f"{name} holds files and is no adapter, so it is never replaced.")
    if not replace:
        raise BadInput(f"{name} exists already. Pass --overwrite to replace it.")
