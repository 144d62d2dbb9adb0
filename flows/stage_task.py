"""Run one DVC stage as one Prefect task."""

import os
import re
import subprocess
import sys
from collections import deque
from dataclasses import dataclass
from pathlib import Path

from prefect import get_run_logger, task
from prefect.cache_policies import NO_CACHE
from prefect.states import Completed, Failed, State

from flows.graph import Stage
from flows.processes import prepend_path, supervised
from flows.workspace import Workspace

REFUSED = "Refused"
SKIPPED = "Skipped"
TRANSFER_FAILED = "TransferFailed"
RETRY_DELAYS: list[float] = [5, 30, 120]
# Any stage may be the first to fetch a model, so the error decides on a retry, not the stage.
NETWORK_ERROR = re.compile(
    r"Connect(ion\w*)?Error|(Connect|Read)Timeout|ReadError|URLError|IncompleteRead"
    r"|ChunkedEncodingError|RemoteProtocolError|HTTP Error (429|5\d\d)|Too Many Requests"
    r"|5\d\d Server Error|Server error '5\d\d|(couldn't|could not|unable to) connect"
    r"|failed to (download|transfer)|download of .+ failed",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class DvcResult:
    succeeded: bool
    ran_command: bool
    last_lines: list[str]

    @property
    def cause(self) -> str:
        """The stage's last words, which say more than DVC's 'failed to run' after them."""
        own_lines = [line for line in self.last_lines if "failed to run: " not in line]
        if not own_lines or own_lines[-1].startswith("> ") or self.was_killed:
            own_lines = self.last_lines
        return own_lines[-1] if own_lines else "DVC ended without a message."

    @property
    def was_killed(self) -> bool:
        return any(re.search(r"exited with (-\d+|137)$", line) for line in self.last_lines[-1:])


dvc_task = task(
    cache_policy=NO_CACHE,  # DVC decides what is up to date
    retries=len(RETRY_DELAYS),
    retry_delay_seconds=RETRY_DELAYS,
    retry_condition_fn=lambda _task, _run, state: state.name == TRANSFER_FAILED,
)


@dvc_task
def run_stage(workspace: Workspace, stage: Stage) -> State:
    pull = workspace.has_remote and bool(stage.cached_outputs)
    if stage.has_command:
        command = ["repro", "--single-item", *(["--pull"] if pull else [])]
    else:
        command = ["pull" if pull else "checkout"]
    result = run_dvc(workspace, *command, "--", stage.name)
    if result.succeeded:
        if result.ran_command:
            return Completed()
        return Completed(name=SKIPPED, message="Up to date, or restored from the cache.")
    if result.cause.startswith(f"{REFUSED}: "):
        return Failed(name=REFUSED, message=result.cause)
    if any(map(NETWORK_ERROR.search, result.last_lines)):
        return Failed(name=TRANSFER_FAILED, message=result.cause)
    return Failed(message=result.cause)


@dvc_task
def push(workspace: Workspace, stages: list[Stage]) -> State:
    result = run_dvc(workspace, "push", "--run-cache", "--", *(stage.name for stage in stages))
    return Completed() if result.succeeded else Failed(name=TRANSFER_FAILED, message=result.cause)


def run_dvc(workspace: Workspace, *arguments: str) -> DvcResult:
    """Run DVC in the workspace, and log each line of its output as it comes."""
    logger = get_run_logger()
    command = [sys.executable, "-m", "dvc", "--wait-for-lock", *arguments]
    last_lines: deque[str] = deque(maxlen=20)
    ran_command = False
    with supervised(command, workspace.root, _stage_env(workspace), subprocess.PIPE) as process:
        for line in filter(None, map(str.rstrip, process.stdout or ())):
            if line.startswith(("To track the changes with git", "Use `dvc push` to send")):
                break  # DVC's closing advice does not apply to a workspace
            logger.info("%s", line)
            last_lines.append(line)
            ran_command |= line.startswith("Running stage ")
        for _ in process.stdout or ():
            pass
        return DvcResult(process.wait() == 0, ran_command, list(last_lines))


def _stage_env(workspace: Workspace) -> dict[str, str]:
    return {
        "TQDM_MININTERVAL": "10",  # each redraw of a progress bar becomes a log record
        **os.environ,
        "PATH": prepend_path("PATH", Path(sys.executable).parent),
        # An editable install would import the checkout's src/, which may change mid-run.
        "PYTHONPATH": prepend_path("PYTHONPATH", workspace.root / "src"),
        "PYTHONUNBUFFERED": "1",
        "DVC_NO_ANALYTICS": "1",
    }
