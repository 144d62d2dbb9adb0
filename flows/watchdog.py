"""Run a command until it ends or standard input closes, then end all that it started.

The parent holds the other end of standard input, and the kernel closes that end however the
parent dies. So even a SIGKILL, which runs no `finally`, leaves nothing behind.

Usage: python watchdog.py GRACE_SECONDS COMMAND...
"""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

import psutil


def supervise(command: list[str], grace_seconds: float) -> int:
    child = subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True)
    over = threading.Event()

    def watch(wait: Callable[[], object]) -> None:
        wait()
        over.set()

    for wait in (child.wait, lambda: os.read(sys.stdin.fileno(), 1)):
        threading.Thread(target=watch, args=(wait,), daemon=True).start()
    signal.signal(signal.SIGTERM, lambda *_: over.set())
    over.wait()

    # Listed first: those in groups of their own cannot be traced once their parents are gone.
    descendants = psutil.Process().children(recursive=True)
    _signal_group(child.pid, signal.SIGTERM)
    with suppress(subprocess.TimeoutExpired):
        child.wait(grace_seconds)
    _signal_group(child.pid, signal.SIGKILL)
    for process in descendants:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    code = child.wait()
    return code if code >= 0 else 128 - code


def _signal_group(group: int, number: signal.Signals) -> None:
    with suppress(ProcessLookupError, PermissionError):  # macOS: EPERM for a group of zombies
        os.killpg(group, number)


if __name__ == "__main__":
    sys.exit(supervise(sys.argv[2:], float(sys.argv[1])))
