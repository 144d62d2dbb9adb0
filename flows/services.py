"""Start the Prefect server, its deployments and workers."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any

import httpx
import psutil
from dvc.utils.serialize import dump_yaml, load_yaml

from flows.processes import supervised
from flows.project import CHECKOUT, runs_folder

POOL = "gpu"
HOST = "127.0.0.1"
PREFECT = [sys.executable, "-m", "prefect"]
START_TIMEOUT_SECONDS = 180
STOP_GRACE_SECONDS = 20
NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "DVC_NO_ANALYTICS": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
}

Service = subprocess.Popen[str]


class ServiceError(RuntimeError):
    """The server or a worker could not start, or stopped by itself."""


@contextmanager
def server(port: int) -> Iterator[Service]:
    """Run a server on loopback, and enter the block once it answers."""
    _require_free(port)
    address = f"http://{HOST}:{port}"
    log = _prefect_home() / "server.log"
    env = _prefect_env(f"{address}/api") | {
        # By default, any web page open in the browser could start runs.
        "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": f"{address},http://localhost:{port}",
        "PREFECT_SERVER_UI_API_URL": "/api",  # also right at the far end of a tunnel
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
    }
    command = [*PREFECT, "server", "start", "--host", HOST, "--port", str(port)]
    with (
        log.open("w") as output,
        supervised(command, CHECKOUT, env, output, STOP_GRACE_SECONDS) as process,
    ):
        deadline = time.monotonic() + START_TIMEOUT_SECONDS
        while not is_healthy(f"{address}/api"):
            if process.poll() is not None or time.monotonic() > deadline:
                raise ServiceError(f"The Prefect server did not start. Its log is {log}.")
            time.sleep(0.2)
        yield process


def deploy(api: str) -> None:
    """Create the pool and the deployments of prefect.yaml, or bring them up to date."""
    existing = {entry["name"]: entry for entry in _list(api, "deployments")}
    if POOL not in {entry["name"] for entry in _list(api, "work_pools")}:
        _prefect(api, "work-pool", "create", POOL, "--type", "process")
    config = load_yaml(CHECKOUT / "prefect.yaml")
    for deployment in config["deployments"]:
        if deployment["name"] in existing:
            # Deploying these again would undo what the user has set in the UI.
            deployment.pop("schedules", None)
    applied = _prefect_home() / "applied.yaml"
    dump_yaml(applied, config)
    _prefect(api, "deploy", "--all", "--prefect-file", str(applied))
    for name, entry in existing.items():
        # Set apart from the deploy, which parameters that no longer fit the form would stop.
        edited = {"parameters": entry["parameters"]}
        if httpx.patch(f"{api}/deployments/{entry['id']}", json=edited, timeout=60).is_error:
            print(f"{name} has its default parameters again. It had {edited}.", file=sys.stderr)


def study_worker(api: str) -> AbstractContextManager[Service]:
    """One run at a time, since a run takes the whole device."""
    return _worker(api, "--work-queue", "default", "--limit", "1")


def sweep_worker(api: str) -> AbstractContextManager[Service]:
    """A sweep only waits. In a study worker's one slot, it would block its own runs."""
    return _worker(api, "--work-queue", "sweeps")


def is_healthy(api: str) -> bool:
    try:
        return httpx.get(f"{api}/health", timeout=5).json() is True
    except httpx.HTTPError, httpx.InvalidURL, ValueError:
        return False


def wait_until_one_stops(services: dict[str, Service]) -> None:
    while True:
        for name, process in services.items():
            if process.poll() is not None:
                raise ServiceError(f"The {name} stopped with exit code {process.returncode}.")
        time.sleep(0.5)


@contextmanager
def _worker(api: str, *options: str) -> Iterator[Service]:
    command = [*PREFECT, "worker", "start", "--pool", POOL, "--type", "process", *options]
    env = _prefect_env(api) | {"CARVE_CHECKOUT": str(CHECKOUT)}
    with supervised(command, CHECKOUT, env, grace_seconds=STOP_GRACE_SECONDS) as process:
        try:
            yield process
        finally:
            _interrupt_runs(process)


def _interrupt_runs(service: Service) -> None:
    """A stopping worker kills its runs before they can report, and they stay Running for ever."""
    with suppress(psutil.NoSuchProcess):
        workers = psutil.Process(service.pid).children()
        runs = [run for worker in workers for run in worker.children()]
        for run in runs:
            run.terminate()
        psutil.wait_procs(runs, STOP_GRACE_SECONDS)


def _list(api: str, collection: str) -> list[dict[str, Any]]:
    return list(httpx.post(f"{api}/{collection}/filter", timeout=60).raise_for_status().json())


def _prefect(api: str, *arguments: str) -> None:
    env = _prefect_env(api)
    env.pop("CARVE_CHECKOUT", None)  # left open in the deployments, for each worker to fill in
    command = [*PREFECT, "--no-prompt", *arguments]
    result = subprocess.run(command, cwd=CHECKOUT, env=env, capture_output=True, text=True)
    if result.returncode:
        raise ServiceError(f"prefect {arguments[0]} failed:\n{result.stdout}{result.stderr}")


def _prefect_home() -> Path:
    """A home of the checkout's own keeps the user's Prefect profiles and history out of it."""
    home = runs_folder(CHECKOUT) / ".prefect"
    home.mkdir(exist_ok=True)
    return home


def _prefect_env(api: str) -> dict[str, str]:
    return {
        "PREFECT_WORKER_QUERY_SECONDS": "2",
        **os.environ,
        **NO_TELEMETRY,
        "PREFECT_HOME": str(_prefect_home()),
        "PREFECT_API_URL": api,
    }


def _require_free(port: int) -> None:
    """Otherwise another server on this port would pass for ours."""
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        raise ServiceError(f"Port {port} is not free. Choose another with --port.") from error
