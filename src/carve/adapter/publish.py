"""Folders appear whole or not at all, and never at the cost of the user's files."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from carve.adapter.folder import CONFIG, PICKLED_WEIGHTS, RECORD, TOKENIZER_FILES, WEIGHTS
from carve.errors import BadInput

Folder = str | os.PathLike[str]
CARD = "README.md"
CARD_END = "<!-- Written by CARVE. -->\n"


@dataclass(frozen=True)
class Destination:
    path: Path
    scratch: Path
    """Beside `path`, so that one rename moves a finished folder into place."""
    replace: bool

    @property
    def staged(self) -> Path:
        return self.scratch / "adapter"

    def publish(self) -> None:
        for file in self.staged.iterdir():
            with file.open("r+b") as written:
                os.fsync(written.fileno())
        if self.path.exists() and not any(self.path.iterdir()):
            self.path.rmdir()
        if self.path.exists():
            if not self.replace:
                raise BadInput(f"{self.path} appeared during the run, and is left as it is.")
            check_replaceable(self.path, self.replace)
            self.path.rename(self.scratch / "previous")
        self.staged.rename(self.path)


def report_beside(out: Folder) -> Path:
    path = Path(os.path.abspath(Path(out).expanduser()))
    return path.parent / f"{path.name}.report"


def check_apart(option: str, folder: Path, others: Iterable[Path]) -> None:
    """Writing into an input would change it, and replacing a folder around it would delete it."""
    target = _resolved(folder)
    for other in others:
        source = _resolved(other)
        if target.is_relative_to(source) or source.is_relative_to(target):
            raise BadInput(
                f"{option} {folder} overlaps {other}, which must stay as it is. Choose a folder "
                "that neither holds it nor lies in it."
            )


@contextmanager
def reserve(out: Folder, replace: bool) -> Iterator[Destination]:
    """Hold `out` for this run alone."""
    path = _resolved(Path(out))
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.parent / f".{path.name}.carve-scratch"
    lock = FileLock(path.parent / f".{path.name}.carve-lock", timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise BadInput(f"Another run is writing {out}. Wait for it, or choose another.") from None
    try:
        _clear(scratch, path)
        check_replaceable(out, replace)
        scratch.mkdir(mode=0o700)
        yield Destination(path, scratch, replace)
    finally:
        _clear(scratch, path)
        # While it is held, so that a waiting run never locks a file that is gone.
        with suppress(OSError):
            Path(lock.lock_file).unlink()
        lock.release()


def _resolved(path: Path) -> Path:
    found = Path(os.path.realpath(path.expanduser()))
    if any(map(os.path.islink, (found, *found.parents))):
        raise BadInput(f"{path} leads through a loop of symbolic links.")
    return found


def _clear(scratch: Path, path: Path) -> None:
    """Also after a run that was killed, perhaps between the two renames of a replacement."""
    if (scratch / "previous").exists() and not path.exists():
        (scratch / "previous").rename(path)
    shutil.rmtree(scratch, ignore_errors=True)


def check_replaceable(out: Folder, replace: bool) -> None:
    path = Path(out).expanduser()
    if path.is_file():
        raise BadInput(f"{out} is a file. The output is a folder.")
    if not path.exists() or not any(path.iterdir()):
        return
    if not (path / CONFIG).is_file():
        raise BadInput(f"{out} holds files and is no adapter, so it is never replaced.")
    ours = {CONFIG, WEIGHTS, PICKLED_WEIGHTS, RECORD, *TOKENIZER_FILES}
    card = path / CARD
    ours |= {CARD} if card.is_file() and card.read_bytes().endswith(CARD_END.encode()) else set()
    if others := sorted(f.name for f in path.iterdir() if f.name not in ours or f.is_dir()):
        raise BadInput(
            f"{out} holds more than an adapter, and replacing it would delete "
            f"{', '.join(others[:10])}{' and more' if others[10:] else ''}. Move those away, or "
            "choose another output."
        )
    if not replace:
        raise BadInput(f"{out} exists already. Pass --overwrite to replace it.")
