"""Show a run's results on its page in the Prefect UI."""

import base64
import csv
import json
import re
import socket
from pathlib import Path

from prefect.artifacts import create_image_artifact, create_markdown_artifact, create_table_artifact

from flows.results import REPORTS
from flows.workspace import Workspace

METRICS_SUFFIX = "-metrics"
COMPARISONS = REPORTS / "cases"
"""Their summaries and figures show what their long tables hold."""


def publish_reports(root: Path, files: list[Path]) -> None:
    """Markdown stays markdown, CSV and metrics become tables, and PNG becomes an image."""
    for path in files:
        file, key, description = root / path, artifact_key(path), code_span(str(path))
        if path.suffix == ".md":
            create_markdown_artifact(file.read_text("utf-8"), key, description)
        elif path.suffix == ".csv" and not path.is_relative_to(COMPARISONS):
            with file.open(newline="", encoding="utf-8") as lines:
                create_table_artifact(list(csv.DictReader(lines)), key, description)
        elif path.suffix == ".png":
            # Inline, because the browser cannot reach a worker's disk.
            encoded = base64.b64encode(file.read_bytes()).decode()
            create_image_artifact(f"data:image/png;base64,{encoded}", key, description)
        elif path.name == "metrics.json" and not path.is_relative_to(COMPARISONS):
            metrics = json.loads(file.read_text("utf-8"))
            rows = [{"metric": name, "value": value} for name, value in metrics.items()]
            create_table_artifact(rows, key, description)


def publish_locations(workspace: Workspace, experiment: str | None, copies: list[Path]) -> None:
    """Say on which machine the results are, and how to get at them."""
    commit = code_span(workspace.commit[:7])
    changes = " with uncommitted changes" if workspace.has_uncommitted_work else ""
    lines = [f"Ran commit {commit}{changes} on {code_span(socket.gethostname())}.", ""]
    if copies:
        lines += ["In that worker's checkout:", ""]
        lines += [f"- {code_span(str(path.relative_to(workspace.checkout)))}" for path in copies]
    if experiment:
        compare = f"dvc metrics diff {workspace.commit[:7]} {experiment}"
        lines += ["", f"Compare with the commit: {code_span(compare)}"]
    create_markdown_artifact("\n".join(lines), "results", "Where this run's files are")


def artifact_key(path: Path) -> str:
    """Prefect allows lower-case letters, digits and dashes."""
    words = str(path.relative_to(REPORTS).with_suffix("")).lower()
    return re.sub(r"[^a-z0-9]+", "-", words).strip("-")


def code_span(text: str) -> str:
    """Markdown that shows `text` as it is."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {' '.join(text.splitlines())} {fence}"
