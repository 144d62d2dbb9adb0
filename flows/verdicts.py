"""Put each verdict on the run's page as soon as it is known, with its adapter and its report."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from prefect import get_client, get_run_logger
from prefect.artifacts import create_markdown_artifact
from prefect.runtime import flow_run
from prefect.states import State

from carve.adapter.publish import report_beside
from flows.form import in_the_forms_words
from flows.graph import Stage
from flows.project import runs_folder
from flows.publish import code_span
from flows.results import REPORTS
from flows.workspace import Workspace

NOT_WRITTEN = "none was written"
NOT_PROMOTED = "none was written, because `promoted` in params.yaml does not list this case"


class Verdicts:
    def __init__(
        self, workspace: Workspace, stages: list[Stage], name: str, own: Mapping[str, Any]
    ) -> None:
        """`name` is that of the run's folder, and `own` the entries of params.yaml."""
        self._root, self._stages, self._own = workspace.root, stages, own
        self._copies = runs_folder(workspace.checkout).relative_to(workspace.checkout) / name
        self._run_name = flow_run.name
        self.shown: dict[str, str] = {}
        """Each status, by the folder of its report."""

    def show_new(self, states: Mapping[str, State]) -> None:
        for stage in self._stages:
            # The adapter is promoted after its report is written.
            after = [other for other in self._stages if stage.name in other.upstream]
            if all(s.name in states for s in (stage, *after)) and states[stage.name].is_completed():
                self._show(stage, after, states)

    def _show(self, stage: Stage, after: list[Stage], states: Mapping[str, State]) -> None:
        metrics = next((path for path in stage.outputs if path.name == "metrics.json"), None)
        if metrics is None or (name := metrics.parent.name) in self.shown:
            return
        if not isinstance(status := json.loads(self._read(metrics)).get("verdict"), str):
            return
        self.shown[name] = status
        reason = in_the_forms_words(self._read(metrics.with_name("summary.md")).partition("\n")[0])
        promoted = [each for each in after if states[each.name].is_completed()]
        adapter, report = self._places(metrics.parent, promoted)
        missing = NOT_WRITTEN if status == "refused" or after else NOT_PROMOTED
        places = f"Adapter: {code_span(str(adapter)) if adapter else missing}"
        text = f"{reason}\n\n{places}\n\nReport: {code_span(str(report))}"
        get_run_logger().info("%s", text)
        key = "verdict" if len(self.shown) == 1 else f"verdict-{len(self.shown)}"
        create_markdown_artifact(text, key, text)
        several = (f"{case} {found}" for case, found in self.shown.items())
        title = status if len(self.shown) == 1 else ", ".join(several)
        with get_client(sync_client=True) as client:
            client.update_flow_run(flow_run.id, name=f"{self._run_name}: {title}")

    def _places(self, reports: Path, promoted: list[Stage]) -> tuple[Path | None, Path]:
        if reports.parent == REPORTS / "own":
            out = Path(self._own[reports.name]["out"])
            return out if promoted else None, report_beside(out)
        adapters = (self._copies / path for stage in promoted for path in stage.cached_outputs)
        return next(adapters, None), self._copies / reports / "report.html"

    def _read(self, path: Path) -> str:
        return (self._root / path).read_text(encoding="utf-8")
