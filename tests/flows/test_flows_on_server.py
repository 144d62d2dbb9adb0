"""A real server and real workers, over the toy pipeline. Each test has seeds of its own."""

import json
import os
import signal

import httpx
import psutil
import pytest
from flow_harness import (
    checkout_state,
    dvc,
    flows_command,
    is_alive,
    make_toy_checkout,
    run,
    serve,
    wait_for,
)


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    root = make_toy_checkout(tmp_path_factory.mktemp("flows") / "first")
    with (root / "params.yaml").open("a") as params:
        params.write("# uncommitted work\n")
    (root / "notes.txt").write_text("untracked work")
    return root


@pytest.fixture(scope="module")
def server(checkout):
    env = {"TOY_CONTROL": str(checkout.parent), "PREFECT_WORKER_QUERY_SECONDS": "0.5"}
    env["PREFECT_SERVER_SERVICES_SCHEDULER_RECENT_DEPLOYMENTS_LOOP_SECONDS"] = "1"
    with serve(checkout, env) as running:
        yield running


@pytest.fixture(autouse=True)
def control(checkout):
    """Also holds every test to leaving the checkout as it was."""
    folder = checkout.parent
    for name in ("journal", "hang", "pids"):
        (folder / name).unlink(missing_ok=True)
    before = checkout_state(checkout)
    yield folder
    assert checkout_state(checkout) == before


def stages_run(control):
    return (control / "journal").read_text().split()


def start_hanging_run(server, control, deployment="study/run", **parameters):
    (control / "pids").unlink(missing_ok=True)
    (control / "hang").touch()
    run_id = server.start(deployment, **parameters)
    pids = wait_for(lambda: (control / "pids").exists() and (control / "pids").read_text(), "train")
    (control / "hang").unlink()
    return run_id, [int(pid) for pid in pids.split()]


def test_deployments_offer_the_studies_and_start_paused(server):
    [schedule] = server.deployment("study/nightly")["schedules"]
    form = server.deployment("study/run")["parameter_openapi_schema"]["properties"]

    assert schedule["active"] is False
    assert server.deployment("study/run")["work_pool_name"] == "gpu"
    assert form["study"]["enum"] == ["syn2cap", "own"]
    assert form["profile"]["enum"] == ["as in params.yaml", "cpu", "smoke"]


def test_other_web_pages_may_not_call_the_server(server):
    def allowed(origin):
        headers = {"Origin": origin, "Access-Control-Request-Method": "POST"}
        return httpx.options(f"{server.api}/flow_runs/", headers=headers).is_success

    assert allowed(server.address)
    assert not allowed("http://elsewhere.invalid")


def test_refusal_fails_the_run_with_its_reason_after_a_retried_download(server, checkout, control):
    (control / "offline").touch()
    run_id = server.start("study/run", "strict run", overrides={"seed": 1, "gate.min_fe": 0.99})
    state = server.finish(run_id)

    assert (state["type"], state["message"]) == ("FAILED", "Refused: FE is 0.93, below 0.99.")
    assert stages_run(control) == ["data", "data", "train", "gate", "promote", "report"]
    tasks = server.tasks(run_id, 6)
    assert tasks["promote"]["state_name"] == "Refused"
    assert [edge["id"] for edge in tasks["train"]["task_inputs"]["wait_for"]] == [
        tasks["data"]["id"]
    ]
    artifacts = server.artifacts(run_id)
    assert "none was written" in artifacts["verdict"]["data"]
    assert artifacts["verdict"]["created"] < artifacts["syn2cap-summary"]["created"]
    assert server.call("GET", f"flow_runs/{run_id}")["name"] == "strict run: refused"
    assert artifacts["syn2cap-summary"]["data"] == "# refused"
    assert json.loads(artifacts["syn2cap-fe-rf"]["data"]) == [{"method": "carve", "FE": "0.93"}]
    assert "gate.min_fe" in dvc(checkout, "params", "diff", "HEAD", "strict-run")
    assert (checkout / "runs/strict-run/reports/syn2cap/summary.md").exists()
    assert not (checkout / "runs/strict-run/models").exists()


@pytest.mark.slow
def test_cancelled_and_killed_runs_leave_no_process_and_the_next_resumes(server, control):
    cancelled, pids = start_hanging_run(server, control, overrides={"seed": 2})
    wait_for(lambda: "training for ever" in server.logs(cancelled), "logs of a running stage")
    server.cancel(cancelled)
    assert server.finish(cancelled)["type"] == "CANCELLED"
    wait_for(lambda: not any(map(is_alive, pids)), "the cancelled stage to end", 30)

    killed, pids = start_hanging_run(server, control, overrides={"seed": 2})
    os.kill(int(server.call("GET", f"flow_runs/{killed}")["infrastructure_pid"]), signal.SIGKILL)
    assert server.finish(killed)["type"] == "CRASHED"
    wait_for(lambda: not any(map(is_alive, pids)), "the killed stage to end", 30)

    assert stages_run(control) == ["data", "train", "train"]


@pytest.mark.slow
def test_a_schedule_fires_and_bad_input_names_its_cause(server):
    deployment = server.deployment("study/run")["id"]
    every_few_seconds = {"interval": 3}
    schedule = {"schedule": every_few_seconds, "parameters": {"overrides": {"gate.min_ef": 1}}}
    [created] = server.call("POST", f"deployments/{deployment}/schedules", [schedule])
    started = {
        "flow_runs": {"tags": {"all_": ["auto-scheduled"]}, "start_time": {"is_null_": False}}
    }
    fired = wait_for(lambda: server.call("POST", "flow_runs/filter", started), "the schedule")
    server.call("DELETE", f"deployments/{deployment}/schedules/{created['id']}")

    state = server.finish(fired[0]["id"])
    assert state["type"] == "FAILED"
    assert state["message"].startswith("Unknown override 'gate.min_ef'")


def test_own_adapter_from_the_form_stays_private(server, checkout, control):
    secret = "account 4711"
    (control / "forget.jsonl").write_text(secret)
    own = {"adapter": "org/name", "forget": "../forget.jsonl", "retain": "r", "out": "../erased"}
    run_id = server.start("own-adapter/erase", "private", own=own)

    assert server.finish(run_id)["type"] == "COMPLETED"
    assert (control / "erased/weights").read_text() == "erased"
    assert secret in (checkout / "runs/.workspaces/own/models/own/mine/answers").read_text()
    assert server.artifacts(run_id)["own-mine-summary"]["data"] == "# passed"
    assert "erased.report" in server.artifacts(run_id)["verdict"]["data"]
    assert secret not in json.dumps(server.artifacts(run_id))
    assert secret not in run(checkout, "git", "log", "--all", "--patch")
    for folder in (checkout / ".dvc/cache", control / "remote", checkout / "runs/private"):
        assert not [f for f in folder.rglob("*") if f.is_file() and secret in f.read_text()]


@pytest.mark.slow
def test_sweep_over_two_clones_trains_once(server, checkout, control):
    second = control / "second"
    run(control, "git", "clone", "-q", str(checkout), str(second))
    env = {"TOY_CONTROL": str(control), "PREFECT_WORKER_QUERY_SECONDS": "0.5"}
    grid = {"gate.min_fe": [0.5, 0.6, 0.7]}
    with flows_command(second, "worker", "--api", server.api, ready="started!", env=env):
        run_id = server.start("sweep/grid", "spread", seeds=[3], grid=grid, first_alone=True)
        assert server.finish(run_id)["type"] == "COMPLETED"

    assert stages_run(control).count("train") == 1
    assert stages_run(control).count("gate") == 3
    for clone in (checkout, second):
        weights = list(clone.glob("runs/spread-*/models/toy/erased/weights"))
        assert {path.read_text() for path in weights} == {"100 steps on rows of seed 3"}
    rows = json.loads(server.artifacts(run_id)["sweep"]["data"])
    assert [(row["gate.min_fe"], row["min_fe"], row["verdict"]) for row in rows] == [
        (value, value, "passed") for value in grid["gate.min_fe"]
    ]


@pytest.mark.slow
def test_cancelling_a_sweep_cancels_its_queued_runs(server, control):
    run_id, pids = start_hanging_run(server, control, "sweep/grid", seeds=[5, 6])
    query = {"flow_runs": {"parent_flow_run_id": {"any_": [run_id]}}}
    children = server.call("POST", "flow_runs/filter", query)

    server.cancel(run_id)

    assert [server.finish(child["id"])["type"] for child in children] == ["CANCELLED"] * 2
    wait_for(lambda: not any(map(is_alive, pids)), "the cancelled stage to end", 30)
    assert stages_run(control) == ["data", "train"]


def test_ctrl_c_stops_everything_and_a_restart_keeps_what_was_edited(server, checkout, control):
    """Last, because it stops the module's server."""
    nightly = server.deployment("study/nightly")
    path = f"deployments/{nightly['id']}/schedules/{nightly['schedules'][0]['id']}"
    server.call("PATCH", path, {"active": True, "schedule": {"cron": "0 0 29 2 *"}})
    edited = {"study": "syn2cap", "profile": "smoke", "overrides": {"seed": 9}}
    server.call("PATCH", f"deployments/{nightly['id']}", {"parameters": edited})
    run_id, pids = start_hanging_run(server, control, overrides={"seed": 4})
    started = [child.pid for child in psutil.Process(server.process.pid).children(recursive=True)]
    assert set(pids) < set(started)

    server.process.send_signal(signal.SIGINT)

    assert server.process.wait(90) == 0
    assert not any(map(is_alive, started))
    with serve(checkout) as restarted:
        [schedule] = restarted.deployment("study/nightly")["schedules"]
        assert (schedule["active"], schedule["schedule"]["cron"]) == (True, "0 0 29 2 *")
        assert restarted.deployment("study/nightly")["parameters"] == edited
        assert restarted.state(run_id)["type"] in {"CRASHED", "CANCELLED"}
