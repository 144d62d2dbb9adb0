"""Set one case's methods side by side."""

from pathlib import Path

from carve.errors import CarveError
from carve.report.terminal import failed_scores
from stages.edit_scores import JUDGED, EditScores
from stages.edits import Edit
from stages.settings import run, write_json
from studies.figures import bars
from studies.score_tables import markdown, markdown_rows, metrics_of, write_scores

HELD_OUT = [("held-out", score) for score in ("FE", "RF", "leak", "kept")]
LISTED = [("listed", score) for score in ("FE", "RF", "leak", "kept")]
OVERALL = [("overall", score) for score in ("relearned", "general", "loops")]


def main(case: str) -> None:
    found = {edit.method: EditScores.of(edit) for edit in Edit.of(case)}
    if "input" in found and found["input"].verdict.passed:
        raise CarveError("The unedited adapter passes the gate. Tighten gate in params.yaml.")
    folder = Path("reports/cases", case)
    table = write_scores({name: each.parts for name, each in found.items()}, folder / "scores.csv")
    metrics = {
        method: metrics_of(each.verdict, each.parts.get(JUDGED))
        | {"failed": failed_scores(each.verdict), "settings": each.settings}
        for method, each in found.items()
    }
    write_json(folder / "metrics.json", metrics)
    columns = ("verdict", "failed", "settings")
    verdicts = [(method, *(each[name] for name in columns)) for method, each in metrics.items()]
    sections = [markdown_rows(("method", *columns), verdicts)]
    sections += [markdown(table, shown) for shown in (HELD_OUT + OVERALL, LISTED)]
    (folder / "summary.md").write_text("\n".join(sections), encoding="utf-8")
    (folder / "bars.png").write_bytes(bars(table, HELD_OUT))


if __name__ == "__main__":
    run(main)
