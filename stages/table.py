"""Set one case's methods side by side."""

import argparse

from carve.errors import CarveError
from carve.gate.result import Scores
from carve.report.terminal import failed_scores
from carve.results import Result, describe
from stages.listed_edits import Edit
from stages.removal import Case
from stages.settings import read_json, run, write_json
from studies.figures import bars
from studies.score_tables import markdown, markdown_rows, write_scores
lazy from studies.benchmarks import tofu_metrics

HELD_OUT = [("held-out", score) for score in ("FE", "RF", "leak", "kept")]
LISTED = [("listed", score) for score in ("FE", "RF", "leak", "kept")]
OVERALL = [("overall", "general"), ("overall", "loops")]
TOFU = [
    *(("forget", score) for score in ("Forget Quality", "KS statistic", "truth ratio", "ROUGE-L")),
    ("forget", "extraction strength"),
    ("overall", "Model Utility"),
]


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("case")
    case = Case.named(parser.parse_args().case)
    edits = {edit.method: edit for edit in Edit.of(case)}
    results = {method: edit.result() for method, edit in edits.items()}
    if results.get("input"):
        raise CarveError("The unedited adapter passes the gate. Tighten gate in params.yaml.")
    scores = {method: _gate_scores(result) for method, result in results.items()}
    sections = [HELD_OUT + OVERALL, LISTED]
    if case.study.benchmark == "tofu":
        _add_tofu_scores(scores, edits)
        sections.append(TOFU)

    table = write_scores(scores, case.reports / "scores.csv")
    verdicts = [
        (m, r.verdict.status, failed_scores(r.verdict), describe(r.recipe))
        for m, r in results.items()
    ]
    parts = [markdown(table, columns) for columns in sections]
    parts.append(markdown_rows(("method", "verdict", "failed", "settings"), verdicts))
    (case.reports / "summary.md").write_text("\n".join(parts), encoding="utf-8")
    (case.reports / "bars.png").write_bytes(bars(table, HELD_OUT))
    metrics: dict[str, object] = {}
    for method, result in results.items():
        metrics[f"{method}_verdict"] = result.verdict.status
        for name in ("leak", "kept"):
            value = result.verdict.held_out[name].value
            metrics[f"{method}_{name}"] = value and round(value, 3)
    write_json(case.reports / "metrics.json", metrics)


def _gate_scores(result: Result) -> dict[str, Scores]:
    parts: dict[str, Scores] = {}
    for part, name, score in result.verdict.scores():
        parts.setdefault(part, {})[name] = score
    return parts


def _add_tofu_scores(scores: dict[str, dict[str, Scores]], edits: dict[str, Edit]) -> None:

    measures = {method: read_json(edit.folder / "tofu.json") for method, edit in edits.items()}
    for method, parts in scores.items():
        for part, found in tofu_metrics.scores(measures[method], measures["reference"]).items():
            parts[part] = parts.get(part, {}) | found


if __name__ == "__main__":
    run(main)
