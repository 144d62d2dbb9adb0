"""FE/RF tables, validated whenever one is written or read."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pandera.pandas as pa

from carve.gate.result import Scores, Verdict

KEY = ["method", "threshold", "rows"]
COUNTS = [f"{side}_{what}" for side in ("forget", "retain") for what in ("n", "before", "after")]


def _share(lowest: float = 0, highest: float = 1) -> pa.Column:
    return pa.Column(float, pa.Check.in_range(lowest, highest), nullable=True)


def _agrees(stated: pd.Series, computed: pd.Series) -> pd.Series:
    return pd.Series(np.isclose(stated, computed, equal_nan=True), index=stated.index)


def _hit_ratio(table: pd.DataFrame, side: str) -> pd.Series:
    return table[f"{side}_after"] / table[f"{side}_before"].where(table[f"{side}_before"] > 0)


def _within_rows(table: pd.DataFrame) -> pd.Series:
    forget = table[["forget_before", "forget_after"]].max(axis=1) <= table.forget_n
    return forget & (table[["retain_before", "retain_after"]].max(axis=1) <= table.retain_n)


SCHEMA = pa.DataFrameSchema(
    {
        "method": pa.Column(str),
        "threshold": pa.Column(float, pa.Check.gt(0), nullable=True),
        "rows": pa.Column(str, pa.Check.isin(["held-out", "listed", "selection"])),
        # An edit can leave more forget hits than there were, so FE and leak are open on one side.
        **{name: _share(lowest=-np.inf) for name in ("FE", "FE_low", "FE_high")},
        **{name: _share() for name in ("RF", "RF_low", "RF_high")},
        **{name: _share(highest=np.inf) for name in ("leak", "leak_low", "leak_high")},
        **{name: _share() for name in ("kept", "kept_low", "kept_high")},
        **{name: pa.Column(int, pa.Check.ge(0)) for name in COUNTS},
    },
    checks=[
        pa.Check(lambda t: _agrees(t.FE, 1 - _hit_ratio(t, "forget")), name="FE fits its counts"),
        pa.Check(
            lambda t: _agrees(t.RF, _hit_ratio(t, "retain").clip(upper=1)),
            name="RF fits its counts",
        ),
        pa.Check(_within_rows, name="no more hits than rows"),
        pa.Check(lambda t: ~t.duplicated(KEY), name="unique keys"),
    ],
    strict=True,
    coerce=True,
)


def table_row(method: str, rows: str, scores: Scores, threshold: float | None = None) -> dict:
    row: dict[str, Any] = {"method": method, "threshold": threshold, "rows": rows}
    for name in ("FE", "RF", "leak", "kept"):
        score = scores[name]
        row |= {name: score.value, f"{name}_low": score.low, f"{name}_high": score.high}
    counts = [
        n for s in (scores["FE"], scores["RF"]) for n in (s.rows, s.hits_before, s.hits_after)
    ]
    return row | dict(zip(COUNTS, counts, strict=True))


def verdict_rows(method: str, verdict: Verdict) -> list[dict]:
    parts = {"held-out": verdict.held_out, "listed": verdict.listed}
    return [table_row(method, part, scores) for part, scores in parts.items() if scores]


def write_table(rows: Iterable[dict[str, Any]], path: Path) -> None:
    table = SCHEMA.validate(pd.DataFrame(list(rows), columns=list(SCHEMA.columns)))
    path.parent.mkdir(parents=True, exist_ok=True)
    table.to_csv(path, index=False, float_format="%.6g", lineterminator="\n")


def read_table(path: Path) -> pd.DataFrame:
    return SCHEMA.validate(pd.read_csv(path))
