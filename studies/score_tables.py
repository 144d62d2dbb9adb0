"""Tables of any scores, one a line, validated whenever one is written or read."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import pandera.pandas as pa

from carve.gate.result import Scores, Verdict

METRICS = ("FE", "RF", "leak", "kept", "relearned", "survivors", "general", "loops")
KEY = ["method", "rows", "score"]
WITHOUT_INTERVAL = ("Forget Quality",)
"""A p-value has none."""

SCHEMA = pa.DataFrameSchema(
    {
        **{name: pa.Column(str) for name in KEY},
        **{name: pa.Column(float, nullable=True) for name in ("value", "low", "high")},
        "n": pa.Column(int, pa.Check.ge(0)),
    },
    checks=[
        pa.Check(
            lambda t: t.value.isna() | (t.low <= t.high) | t.score.isin(WITHOUT_INTERVAL),
            name="each value has an interval",
            ignore_na=False,
        ),
        pa.Check(lambda t: t.value.isna() | (t.n > 0), name="each value rests on rows"),
    ],
    unique=KEY,
    strict=True,
    coerce=True,
)


def write_scores(scores: Mapping[str, Mapping[str, Scores]], path: Path) -> pd.DataFrame:
    """`scores` are by method, and then by the rows that they rest on."""
    lines = [
        (method, rows, name, score.value, score.low, score.high, score.rows)
        for method, parts in scores.items()
        for rows, part in parts.items()
        for name, score in part.items()
    ]
    table = SCHEMA.validate(pd.DataFrame(lines, columns=list(SCHEMA.columns)))
    path.parent.mkdir(parents=True, exist_ok=True)
    table.to_csv(path, index=False, float_format="%.4g", lineterminator="\n")
    return table


def read_scores(path: Path) -> pd.DataFrame:
    return SCHEMA.validate(pd.read_csv(path))


def metrics_of(verdict: Verdict, judged: Scores | None = None) -> dict[str, Any]:
    """For `dvc metrics`: on held-out rows where there are any, and null where not measured."""
    scores = verdict.listed | verdict.held_out | verdict.overall | (judged or {})
    names = (*METRICS, *(("FSR", "RSR") if judged else ()))
    values = {name: scores[name].value if name in scores else None for name in names}
    return {"verdict": verdict.status} | {name: v and round(v, 3) for name, v in values.items()}


def markdown(table: pd.DataFrame, columns: Sequence[tuple[str, str]]) -> str:
    """A line for each method. A column is named by its rows and its score."""
    cells = {(c.method, c.rows, c.score): _cell(c.value, c.low, c.high) for c in table.itertuples()}
    lines = [
        (method, *(cells.get((method, *column), "") for column in columns))
        for method in table.method.unique()
    ]
    return markdown_rows(("method", *(f"{score}, {rows}" for rows, score in columns)), lines)


def markdown_rows(heading: Sequence[str], lines: Sequence[Sequence[str]]) -> str:
    table = [heading, ("---",) * len(heading), *lines]
    return "".join(f"| {' | '.join(line)} |\n" for line in table)


def _cell(value: float, low: float, high: float) -> str:
    if pd.isna(value):
        return "undefined"
    return f"{value:.2g}" if pd.isna(low) else f"{value:.2f} ({low:.2f}–{high:.2f})"
