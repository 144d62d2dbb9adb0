"""The flow that spreads seeds and settings over the work pool."""

import itertools
import json
import time
from typing import Any, cast
from uuid import UUID

from dvc.utils.serialize import load_yaml
from prefect import flow, get_client
from prefect.artifacts import create_table_artifact
from prefect.client.schemas.filters import ArtifactFilter, ArtifactFilterFlowRunId
from prefect.client.schemas.objects import FlowRun
from prefect.deployments import run_deployment
from prefect.runtime import flow_run
from prefect.states import Cancelling, Completed, Failed, State

from carve.errors import BadInput
from flows.form import DEFAULT_PROFILE, Overrides, Profile, StudyName
from flows.logs import hide_tracebacks_of_explained_failures
from flows.project import CHECKOUT, require_choice, study_names
from flows.publish import METRICS_SUFFIX
from flows.settings import apply_settings

STUDY_DEPLOYMENT = "study/run"
POLL_SECONDS = 2


@flow(name="sweep")
def sweep(
    study: StudyName = "syn2cap",
    profile: Profile = DEFAULT_PROFILE,
    seeds: list[int] = [],  # noqa: B006 (never changed, and None would hide the field)
    grid: dict[str, list[Any]] = {},  # noqa: B006
    first_alone: bool = False,
) -> State:
    """Run a study once for each seed and each combination of settings, on all workers.

    Args:
        study: Which stages of dvc.yaml to run.
        profile: The size of the runs.
        seeds: The seeds to try.
        grid: Values of params.yaml to try, such as {"gate.min_fe": [0.9, 0.95]}.
        first_alone: Finish one run first, so that the others reuse the stages they share.
    """
    hide_tracebacks_of_explained_failures()
    try:
        require_choice("study", study, study_names(CHECKOUT))
        points = combinations(seeds, grid)
        for point in points:  # a typo should fail here, once
            apply_settings(load_yaml(CHECKOUT / "params.yaml"), CHECKOUT, profile, point)
    except BadInput as error:
        return Failed(message=str(error))

    runs: list[FlowRun] = []
    try:
        for number, point in enumerate(points, 1):
            parameters = {"study": study, "profile": profile, "overrides": point}
            runs.append(_schedule(f"{flow_run.name}-{number}", parameters))
            if first_alone and number == 1:
                _final_state(runs[0].id)
        states = [_final_state(run.id) for run in runs]
    finally:
        _cancel_unfinished(runs)

    rows = [
        {"run": run.name, **point, "state": state.name, **_metrics(run.id)}
        for run, point, state in zip(runs, points, states, strict=True)
    ]
    create_table_artifact(rows, "sweep", "One row for each run")
    failed = [run.name for run, state in zip(runs, states, strict=True) if not state.is_completed()]
    if failed:
        return Failed(message=f"{len(failed)} of {len(runs)} runs failed: {', '.join(failed)}.")
    return Completed(message=f"All {len(runs)} runs completed.")


def combinations(seeds: list[int], grid: dict[str, list[Any]]) -> list[Overrides]:
    if seeds and "seed" in grid:
        raise BadInput("Give the seeds in `seeds` or in `grid`, not in both.")
    axes = {"seed": seeds, **grid} if seeds else grid
    if not axes or not all(axes.values()):
        raise BadInput("Nothing to sweep: give `seeds`, or a `grid` with values for every key.")
    return [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]


def _schedule(name: str, parameters: dict[str, Any]) -> FlowRun:
    run = run_deployment(STUDY_DEPLOYMENT, parameters=parameters, flow_run_name=name, timeout=0)
    return cast(FlowRun, run)


def _cancel_unfinished(runs: list[FlowRun]) -> None:
    """Prefect would let a cancelled sweep's queued runs start before it cancels them."""
    with get_client(sync_client=True) as client:
        for run in reversed(runs):  # the queued ones first, or they would take the freed slots
            state = client.read_flow_run(run.id).state
            if state and not state.is_final():
                client.set_flow_run_state(run.id, Cancelling(message="Its sweep was stopped."))


def _final_state(run_id: UUID) -> State:
    # Prefect's own wait_for_flow_run is async only.
    with get_client(sync_client=True) as client:
        while not ((state := client.read_flow_run(run_id).state) and state.is_final()):
            time.sleep(POLL_SECONDS)
    return state


def _metrics(run_id: UUID) -> dict[str, Any]:
    """From the run's artifacts, because its files may be on another machine."""
    of_run = ArtifactFilter(flow_run_id=ArtifactFilterFlowRunId(any_=[run_id]))
    with get_client(sync_client=True) as client:
        artifacts = client.read_artifacts(artifact_filter=of_run)
    tables = {
        artifact.key.removesuffix(METRICS_SUFFIX): json.loads(str(artifact.data))
        for artifact in artifacts
        if artifact.key and artifact.key.endswith(METRICS_SUFFIX)
    }
    return {
        f"{report}.{row['metric']}" if len(tables) > 1 else row["metric"]: row["value"]
        for report, rows in tables.items()
        for row in rows
    }
