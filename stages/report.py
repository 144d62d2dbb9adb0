"""Write what may be published: metrics, the FE/RF table, the figures and a summary."""

from typing import Any

from carve.report import figures
from carve.report.page import render_page
from carve.report.tables import verdict_rows, write_table
from carve.report.terminal import SCORE_COLUMNS, headline, score_rows
from carve.results import Result, describe
from stages.removal import Removal
from stages.settings import read_json, run, write_json
from studies.score_tables import markdown_rows, metrics_of


def main(name: str) -> None:
    removal = Removal.named(name).for_the_verdict()
    result = Result.from_json(read_json(removal.work / "gated/result.json"))
    rows = verdict_rows("carve erase", result.verdict)
    metrics = _metrics(removal, result)
    drawn = {"spectrum": figures.spectrum(result.spectrum), "trade_off": figures.trade_off(result)}
    removal.reports.mkdir(parents=True, exist_ok=True)

    if not removal.own:
        (removal.reports / "report.html").write_text(render_page(result), encoding="utf-8")

    write_table(rows, removal.reports / "fe_rf.csv")
    write_json(removal.reports / "metrics.json", metrics)
    (removal.reports / "summary.md").write_text(_summary(result), encoding="utf-8")
    for title, png in drawn.items():
        (removal.reports / f"{title}.png").write_bytes(png)


def _metrics(removal: Removal, result: Result) -> dict[str, Any]:
    """The same keys in every run, and no timings, so that a diff shows only what changed."""
    method = " + ".join(step.method for step in result.recipe) or None
    return metrics_of(result.verdict) | {"method": method} | vars(removal.options.thresholds)


def _summary(result: Result) -> str:
    paragraphs = [headline(result.verdict), *result.verdict.notes]
    if rows := score_rows(result.verdict):
        paragraphs.append(markdown_rows(SCORE_COLUMNS, rows).rstrip())
        paragraphs.append(f"Method: `{describe(result.recipe)}`")
    return "\n\n".join(paragraphs) + "\n"


if __name__ == "__main__":
    run(main)
