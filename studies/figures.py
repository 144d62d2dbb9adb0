"""Figures that compare methods, from tables of scores."""

from collections.abc import Mapping, Sequence

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from carve.report.figures import PASSING, png

OURS = "#1a7f4b"
OTHERS = "#7a869a"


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


def relearning(table: pd.DataFrame, attacks: Mapping[int, str]) -> bytes:
    """`attacks` names the table's rows for each number of steps."""
    figure = Figure(figsize=(7.5, 3.2), layout="constrained")
    axes = figure.add_subplot()
    for method, lines in table[table.score == "leak"].groupby("method", sort=False):
        curve = lines.set_index("rows").loc[list(attacks.values())]
        axes.plot(list(attacks), curve.value, "o-", label=method)
        axes.fill_between(list(attacks), curve.low, curve.high, alpha=0.15)
    axes.set(xlabel="steps of fine-tuning on the forget rows", ylabel="leak")
    _title(axes, "")
    return png(figure)


def overview(tables: Mapping[str, pd.DataFrame], named: Mapping[str, str]) -> bytes:
    """Leak against kept on held-out rows, a panel a case. Only the `named` get a label."""
    figure = Figure(figsize=(1.6 + 2.2 * len(tables), 2.8), layout="constrained")
    panels = figure.subplots(1, len(tables), sharey=True, squeeze=False)[0]
    colours = dict(zip(named, (OURS, "#d9730d", "#2f6fce", "#a33ea1"), strict=False))
    for axes, (case, table) in zip(panels, tables.items(), strict=True):
        leak, kept = (_select(table, "held-out", score).value for score in ("leak", "kept"))
        axes.fill_between([0, 0.1], 0.95, 1, label="the gate", **PASSING)
        others = leak.index.difference(list(named))
        axes.plot(leak[others], kept[others], ".", color=OTHERS, label="other methods")
        for method in reversed([method for method in named if method in leak]):
            axes.plot(leak[method], kept[method], "o", color=colours[method], label=named[method])
        axes.set(xlabel="leak", xlim=(-0.05, 1.05), ylim=(-0.05, 1.05))
        _title(axes, case)
    panels[0].set(ylabel="kept")
    return png(figure)


def _select(table: pd.DataFrame, rows: str, score: str) -> pd.DataFrame:
    return table[(table.rows == rows) & (table.score == score)].set_index("method")


def _title(axes: Axes, text: str) -> None:
    axes.set_title(text, fontsize="medium")
    axes.spines[["top", "right"]].set_visible(False)
