"""Figures that compare methods, from tables of scores."""

from collections.abc import Mapping, Sequence

import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from carve.gate.scoring.thresholds import MAX_RELEARNED, Thresholds
from carve.report.figures import PASSING, png

OURS = "#1a7f4b"
OTHERS = "#7a869a"
NAMES = {
    "auto": "carve erase",
    "reference": "never knew the rows",
    "carve": "the CARVE paper's cut",
    "maat": "MAAT",
    "npo": "NPO",
}
STYLES = {
    "auto": ("o", OURS),
    "reference": ("x", "black"),
    "carve": ("s", "#a33ea1"),
    "maat": ("^", "#2f6fce"),
    "npo": ("D", "#d9730d"),
}
CURVE = r"relearn, (\d+) steps"


def bars(table: pd.DataFrame, columns: Sequence[tuple[str, str]]) -> bytes:
    """A panel for each column, which is named by its rows and its score."""
    methods = list(table.method.unique())
    figure = Figure(figsize=(2 + 2.2 * len(columns), 1 + 0.27 * len(methods)), layout="constrained")
    panels = figure.subplots(1, len(columns), sharey=True, squeeze=False)[0]
    for axes, (rows, score) in zip(panels, columns, strict=True):
        shown = _select(table, rows, score).reindex(methods)
        axes.barh(methods, shown.value, color=[OURS if m == "auto" else OTHERS for m in methods])
        axes.hlines(methods, shown.low, shown.high, color="black", linewidth=1)
        axes.set(xlim=(0, 1.05), ylim=(len(methods) - 0.5, -0.5))
        axes.set_xticks((0, 0.5, 1), ("0", "0.5", "1"))
        _title(axes, f"{score}, {rows}")
    return png(figure)


def relearning(tables: Mapping[str, pd.DataFrame]) -> bytes:
    """The paper's curve, for each edit that has one."""
    figure = Figure(figsize=(7.5, 3.2), layout="constrained")
    axes = figure.add_subplot()
    for case, table in tables.items():
        steps = table.rows.str.extract(CURVE)[0].mask(table.rows == "none", "0").astype(float)
        curves = table.assign(steps=steps)[(table.score == "leak") & steps.notna()]
        for method, curve in curves.groupby("method", sort=False):
            axes.plot(curve.steps, curve.value, "o-", label=f"{case}, {NAMES.get(method, method)}")
            axes.fill_between(curve.steps, curve.low, curve.high, alpha=0.15)
    axes.set(xlabel="steps of fine-tuning on the forget rows", ylabel="leak")
    _title(axes, "")
    return png(figure)


def overview(tables: Mapping[str, pd.DataFrame]) -> bytes:
    """Relearning against kept, a panel a case, for each method that was fine-tuned."""
    figure = Figure(figsize=(2.2 + 2.2 * len(tables), 2.9), layout="constrained")
    panels = figure.subplots(1, len(tables), sharex=True, sharey=True, squeeze=False)[0]
    marks: dict[str, Artist] = {}
    for axes, (case, table) in zip(panels, tables.items(), strict=True):
        kept, back = _select(table, "held-out", "kept"), _select(table, "overall", "relearned")
        corner = [Thresholds.min_rf, 1], 0, MAX_RELEARNED
        marks["the gate's limits"] = axes.fill_between(*corner, **PASSING | {"alpha": 0.3})
        for method, value in back.value.dropna().items():
            mark, colour = STYLES.get(method, (".", OTHERS))
            name = NAMES.get(method, "other methods")
            # Hollow, since good methods lie on top of each other.
            style = {"color": colour, "markersize": 9, "fillstyle": "none", "markeredgewidth": 1.6}
            [marks[name]] = axes.plot(kept.value[method], value, mark, **style)
        axes.set(xlabel="kept", ylim=(-0.05, 1.05))
        _title(axes, case)
    panels[0].set(ylabel="brought back by fine-tuning")
    figure.legend(marks.values(), marks, loc="outside right upper", frameon=False)
    return png(figure)


def _select(table: pd.DataFrame, rows: str, score: str) -> pd.DataFrame:
    return table[(table.rows == rows) & (table.score == score)].set_index("method")


def _title(axes: Axes, text: str) -> None:
    axes.set_title(text, fontsize="medium")
    axes.spines[["top", "right"]].set_visible(False)
