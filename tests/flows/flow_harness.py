"""Temporary checkouts, and a real Prefect server driven through its HTTP API."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
import psutil

PROJECT = Path(__file__).resolve().parents[2]
TOY = Path(__file__).with_name("toy")
FINAL = {"COMPLETED", "FAILED", "CANCELLED", "CRASHED"}


def run(cwd, *command):
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def dvc(cwd, *arguments):
    return run(cwd, sys.executable, "-m", "dvc", *arguments)


def commit_all(root):
    run(root, "git", "init", "-q")
    run(root, "git", "add", "-A")
    run(root, "git", "-c", "user.name=Test", "-c", "user.email=t@localhost", "commit", "-qm", "Add")


def make_toy_checkout(root):
    """The real flows over quick stages, with a DVC remote beside the checkout."""
    shutil.copytree(TOY, root, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copytree(PROJECT / "flows", root / "flows")
    shutil.copy(PROJECT / "prefect.yaml", root)
    (root / "pipeline.yaml").rename(root / "dvc.yaml")
    (root / ".gitignore").write_text("__pycache__\n/models\n/data\n")
    (root / ".dvc").mkdir()
    (root / ".dvc/.gitignore").write_text("/config.local\n/tmp\n/cache\n")
    (root / ".dvc/config").write_text(
        "[core]\nanalytics = false\ncheck_update = false\nremote = shared\n"
        "['remote \"shared\"']\nurl = ../../remote\n"
    )
    commit_all(root)
    return root


def checkout_state(root):
    """What Git sees of a checkout: its commit, its index, and every file that is not ignored."""
    names = run(root, "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    files = {name: (root / name).read_bytes() for name in names.split("\0") if name}
    return run(root, "git", "rev-parse", "HEAD"), run(root, "git", "ls-files", "--stage"), files


def wait_for(condition, what, timeout=90):
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting for {what}."
        time.sleep(0.3)
    return value


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def flows_command(checkout, *arguments, ready, env=None):
    """Run `python -m flows` until the block ends, then press Ctrl-C."""
    log = checkout.with_name(f"{checkout.name}-{arguments[0]}.log")
    with log.open("w") as output:
        process = subprocess.Popen(
            [sys.executable, "-u", "-m", "flows", *arguments],
            cwd=checkout,
            env={**os.environ, "PYTHONUNBUFFERED": "1", **(env or {})},
            stdout=output,
            stderr=subprocess.STDOUT,
        )
    try:
        wait_for(lambda: ready in log.read_text() or process.poll() is not None, ready)
        assert process.poll() is None, log.read_text()
        yield process
    finally:
        process.send_signal(signal.SIGINT)
        process.wait(90)


@contextmanager
def serve(checkout, env=None):
    port = free_port()
    ready = f"Prefect UI: http://127.0.0.1:{port}"
    with flows_command(checkout, "serve", "--port", str(port), ready=ready, env=env) as process:
        yield Server(f"http://127.0.0.1:{port}", process)


class Server:
    def __init__(self, address, process):
        self.address, self.api, self.process = address, f"{address}/api", process

    def call(self, method, path, body=None):
        def answer():
            response = httpx.request(method, f"{self.api}/{path}", json=body, timeout=60)
            # 503 means that SQLite is busy. Prefect's own client tries again too.
            return response.status_code != 503 and response

        response = wait_for(answer, "the database")
        assert response.is_success, response.text
        return response.json() if response.content else None

    def deployment(self, name):
        return self.call("GET", f"deployments/name/{name}")

    def start(self, deployment, name=None, **parameters):
        path = f"deployments/{self.deployment(deployment)['id']}/create_flow_run"
        body = {"parameters": parameters, **({"name": name} if name else {})}
        return self.call("POST", path, body)["id"]

    def state(self, run_id):
        return self.call("GET", f"flow_runs/{run_id}")["state"]

    def finish(self, run_id, timeout=90):
        wait_for(lambda: self.state(run_id)["type"] in FINAL, "the run to end", timeout)
        return self.state(run_id)

    def cancel(self, run_id):
        self.call("POST", f"flow_runs/{run_id}/set_state", {"state": {"type": "CANCELLING"}})

    def tasks(self, run_id, count):
        """Task states reach the server as events, a little after the run's own."""

        def settled():
            found = self.call("POST", "task_runs/filter", {"flow_runs": {"id": {"any_": [run_id]}}})
            done = {task["name"]: task for task in found if task["state_type"] in FINAL}
            return len(done) >= count and done

        return wait_for(settled, f"{count} tasks", 60)

    def artifacts(self, run_id):
        query = {"artifacts": {"flow_run_id": {"any_": [run_id]}}}
        return {found["key"]: found for found in self.call("POST", "artifacts/filter", query)}

    def logs(self, run_id):
        query = {"logs": {"flow_run_id": {"any_": [run_id]}}}
        return [log["message"] for log in self.call("POST", "logs/filter", query)]
