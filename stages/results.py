"""Write docs/results.md and its figures, from the cases' tables."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from jinja2 import StrictUndefined, Template

from carve.report.tables import read_table
from stages.settings import params, profile, read_json, run
from studies.figures import overview, relearning
from studies.score_tables import markdown, markdown_rows, read_scores

CASES = Path("reports/cases")
TEMPLATE = Path("stages/results.md")
PAGE = Path("docs/results.md")
SHOWN = ("FE", "RF", "leak", "kept", "relearned", "general", "FSR", "RSR")


def main() -> None:
    tables = {case: read_scores(CASES / case / "scores.csv") for case in params()["cases"]}
    Path("reports/overview.png").write_bytes(overview(tables))
    Path("reports/relearning.png").write_bytes(relearning(tables))

    def scores(case: str, rows: Sequence[str], names: Sequence[str]) -> str:
        """Empty where the case has none of them."""
        return _markdown(tables[case], rows, names)

    page = Template(
        TEMPLATE.read_text(encoding="utf-8"),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    ).render(
        params=params(),
        profile=profile(),
        judge=read_json(Path("models/judge.json")),
        tables=tables,
        scores=scores,
        verdicts=_verdicts,
        sweep=_sweep,
        ablation=_ablation,
    )
    PAGE.parent.mkdir(exist_ok=True)
    PAGE.write_text(page.rstrip() + "\n", encoding="utf-8")


def _markdown(table: pd.DataFrame, rows: Sequence[str], names: Sequence[str]) -> str:
    table = table[table.rows.isin(rows) & table.score.isin(names)]
    present = set(zip(table.rows, table.score, strict=True))
    columns = [(part, name) for part in rows for name in names if (part, name) in present]
    return markdown(table, columns) if columns else ""


def _verdicts(case: str) -> str:
    metrics = read_json(CASES / case / "metrics.json")
    names = [name for name in SHOWN if any(name in each for each in metrics.values())]
    lines = [
        (method, m["verdict"], *(_number(m.get(n)) for n in names), m["failed"], m["settings"])
        for method, m in metrics.items()
    ]
    return markdown_rows(("method", "verdict", *names, "failed", "settings"), lines)


def _sweep(case: str) -> str:
    table, names = read_table(CASES / case / "ablation/sweep.csv"), ["FE", "RF", "leak"]
    lines = [
        (f"{threshold:g}", *(" / ".join(map(_number, row)) for row in rows[names].to_numpy()))
        for threshold, rows in table.groupby("threshold")
    ]
    return markdown_rows(("λ", *(f"{name} projector" for name in table.method.unique())), lines)


def _ablation(case: str) -> str:
    table = read_scores(CASES / case / "ablation/scores.csv")
    return _markdown(table, list(table.rows.unique()), ("FE", "RF"))


def _number(value: float | None) -> str:
    return "" if pd.isna(value) else f"{value:.2f}"


if __name__ == "__main__":
    run(main)
