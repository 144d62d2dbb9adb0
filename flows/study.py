"""The flows that run one study of dvc.yaml."""

import json
from collections.abc import Iterator
from pathlib import Path

from dvc.utils.serialize import modify_yaml
from filelock import FileLock
from prefect import flow, get_run_logger
from prefect.runtime import flow_run
from prefect.states import Completed, Failed, State

from carve.errors import BadInput
from flows.form import (
    DEFAULT_PROFILE,
    Overrides,
    OwnAdapter,
    Profile,
    StudyName,
    in_the_forms_words,
)
from flows.graph import Stage, study_stages
from flows.logs import hide_tracebacks_of_explained_failures
from flows.project import CHECKOUT, require_choice, runs_folder, study_names
from flows.publish import publish_locations, publish_reports
from flows.results import export_results, report_files, result_name, save_experiment
from flows.settings import apply_settings
from flows.stage_task import REFUSED, SKIPPED, push, run_stage
from flows.verdicts import Verdicts
from flows.workspace import Workspace, create_workspace, link_ignored_inputs, resume

NO_OVERRIDES: Overrides = {}


@flow(name="study")
def run_study(
    study: StudyName = "syn2cap",
    profile: Profile = DEFAULT_PROFILE,
    overrides: Overrides = NO_OVERRIDES,
) -> State:
    """Run a study's stages, and save the result as a DVC experiment.

    Args:
        study: Which stages of dvc.yaml to run.
        profile: The size of the run.
        overrides: Values of params.yaml for this run only, such as {"gate.min_fe": 0.95}.
    """
    return _run(study, profile, overrides)


@flow(name="own-adapter")
def erase_own_adapter(
    own: OwnAdapter, profile: Profile = DEFAULT_PROFILE, overrides: Overrides = NO_OVERRIDES
) -> State:
    """Erase from your adapter, and write the result only if it passes the gate.

    Args:
        own: The adapter and its probes. Paths are on the worker, from its checkout.
        profile: The size of the run.
        overrides: Values of params.yaml for this run only, such as {"gate.min_fe": 0.95}.
    """
    return _run("own", profile, overrides, own)


def _run(study: str, profile: str, overrides: Overrides, own: OwnAdapter | None = None) -> State:
    hide_tracebacks_of_explained_failures()
    # A worker takes one run at a time, but nothing stops a second worker in this checkout.
    with FileLock(runs_folder(CHECKOUT) / ".lock"):
        try:
            require_choice("study", study, study_names(CHECKOUT))
            workspace = create_workspace(CHECKOUT, study)
            with modify_yaml(workspace.root / "params.yaml") as params:
                apply_settings(params, CHECKOUT, profile, overrides, own)
            stages = _prepare_stages(workspace, study, own)
        except BadInput as error:
            return Failed(message=str(error))
        description = f"{study} on the {params['profile']} profile"
        if overrides:
            description += f" with {json.dumps(overrides)}"
        get_run_logger().info("Running %s: %d stages.", description, len(stages))

        name = result_name(CHECKOUT, flow_run.name or study)
        verdicts = Verdicts(workspace, stages, name, params.get("own") or {})
        states, copies = dict[str, State](), list[Path]()
        for stage in _run_stages(workspace, stages, states):
            if states[stage.name].is_completed():
                copies += export_results(workspace, [stage], name)
            verdicts.show_new(states)
        finished = [s for s in stages if s.name in states and states[s.name].is_completed()]
        failures = {name: state for name, state in states.items() if not state.is_completed()}
        only_refusals = all(state.name == REFUSED for state in failures.values())
        if only_refusals:  # a refusal is a result worth comparing, and an error is not
            save_experiment(workspace, stages, finished, name, description)
        publish_reports(workspace.root, report_files(workspace, finished))
        publish_locations(workspace, name if only_refusals else None, copies)
        shared = [stage for stage in finished if stage.cached_outputs]
        if workspace.has_remote and shared:
            pushed = push.with_options(task_run_name="push")(workspace, shared, return_state=True)
            if not pushed.is_completed():
                failures["push"] = pushed

    if failures:
        return Failed(
            name=REFUSED if only_refusals and "push" not in failures else "Failed",
            message=in_the_forms_words(" ".join(_reason(*each) for each in failures.items())),
        )
    skipped = sum(state.name == SKIPPED for state in states.values())
    return Completed(
        message=f"{len(states) - skipped} stages ran and {skipped} were up to date. "
        f"Saved as the DVC experiment {name}."
    )


def _prepare_stages(workspace: Workspace, study: str, own: OwnAdapter | None) -> list[Stage]:
    stages = study_stages(workspace.root, study)
    if not stages:
        raise BadInput(f"The study {study!r} has no stages: it needs an entry in params.yaml.")
    resume(workspace, stages)
    link_ignored_inputs(workspace, stages)
    return study_stages(workspace.root, study, own.name) if own else stages


def _run_stages(
    workspace: Workspace, stages: list[Stage], states: dict[str, State]
) -> Iterator[Stage]:
    """One at a time, since they share a device. A failure stops only what depends on it."""
    for stage in stages:
        if all(name in states and states[name].is_completed() for name in stage.upstream):
            named_task = run_stage.with_options(name=stage.name, task_run_name=stage.name)
            upstream = [states[name] for name in stage.upstream]
            states[stage.name] = named_task(workspace, stage, wait_for=upstream, return_state=True)
            yield stage


def _reason(task_name: str, state: State) -> str:
    if state.name == REFUSED:
        return str(state.message)
    return f"{task_name} failed: {state.message}"
