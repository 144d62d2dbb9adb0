"""Start child processes that cannot outlive this one."""

import os
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO

WATCHDOG = Path(__file__).with_name("watchdog.py")


@contextmanager
def supervised(
    command: list[str],
    cwd: Path,
    env: Mapping[str, str],
    output: int | IO[str] | None = None,
    grace_seconds: float = 5,
) -> Iterator[subprocess.Popen[str]]:
    """Leaving the block ends the command and everything that it started."""
    process = subprocess.Popen(
        [sys.executable, str(WATCHDOG), str(grace_seconds), *command],
        cwd=cwd,
        env=env,
        stdin=subprocess.PIPE,
        stdout=output,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        start_new_session=True,  # Ctrl-C reaches only us, and we stop the children in order
    )
    with process:  # closes the watchdog's input, then waits
        yield process


def prepend_path(variable: str, folder: Path) -> str:
    return os.pathsep.join(filter(None, [str(folder), os.environ.get(variable)]))


def git(repository: Path, *arguments: str, stdin: str = "") -> str:
    result = subprocess.run(
        ["git", "--literal-pathspecs", *arguments],
        cwd=repository,
        input=stdin,
        capture_output=True,
        text=True,
        errors="surrogateescape",
    )
    if result.returncode:
        raise RuntimeError(f"git {arguments[0]} failed in {repository}: {result.stderr.strip()}")
    return result.stdout.removesuffix("\n")
