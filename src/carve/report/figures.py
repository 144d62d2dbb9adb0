"""Figures, as PNG. None of them quotes a probe."""

import io
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, LogLocator, MaxNLocator, NullFormatter
lazy import pandas as pd

from carve.results import Result, Spectrum

PASSING: dict[str, Any] = {"color": "#1a7f4b", "alpha": 0.12, "linewidth": 0}


def spectrum(measured: Spectrum | None) -> bytes:
    figure, (axes,) = _figure()
    if measured is None:
        axes.set_title("Refused before the spectrum was measured")
        return png(figure)
    for kind in dict.fromkeys(module.module for module in measured.modules):
        modules = [module for module in measured.modules if module.module == kind]
        axes.plot([m.layer for m in modules], [m.eigenvalues[0] for m in modules], ".-", label=kind)
    axes.axhline(measured.threshold, color="grey", linestyle="--", label="cut threshold")
    axes.set(xlabel="layer", ylabel="largest λ", yscale="log")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 3) if measured.largest < 1e3 else (1,)))
    axes.yaxis.set_major_formatter(FormatStrFormatter("%g"))
    axes.yaxis.set_minor_formatter(NullFormatter())
    return png(figure)


def trade_off(result: Result) -> bytes:
    figure, (axes,) = _figure()
    if {"leak", "kept"} <= (judged := result.verdict.held_out).keys():
        leak, kept = judged["leak"], judged["kept"]
        axes.fill_between([0, leak.limit or 0], kept.limit or 0, 1, label="passes", **PASSING)
        if leak.value is not None and kept.value is not None:
            axes.plot(leak.value, kept.value, "k*", markersize=12, label="judged")
    families: dict[str, list[tuple[float, float]]] = {}
    for number, trial in enumerate(result.trials, 1):
        leak, kept = trial.scores["leak"], trial.scores["kept"]
        if leak.value is None or kept.value is None:
            continue
        point = (leak.value, kept.value)
        families.setdefault(" + ".join(step.method for step in trial.recipe), []).append(point)
        axes.annotate(str(number), point, xytext=(7, -12), textcoords="offset points")
        if trial.recipe == result.recipe:
            axes.plot(*point, "ko", markersize=14, fillstyle="none", label="chosen")
    for family, points in families.items():
        axes.plot(*zip(*sorted(points), strict=True), "o-", label=family)
    axes.set(xlabel="leak (lower is better)", ylabel="kept (higher is better)")
    axes.margins(0.08, 0.15)
    return png(figure)


def sweep(table: pd.DataFrame) -> bytes:
    """FE against RF over λ, and each against λ."""
    figure, (both, forgotten, kept) = _figure(3)
    both.fill_between([0.9, 1], 0.95, 1, label="the paper's target", **PASSING)
    for method, rows in table.dropna(subset="threshold").groupby("method", sort=False):
        both.plot(rows.FE, rows.RF, "o-", label=method)
        forgotten.plot(rows.threshold, rows.FE, "o-")
        kept.plot(rows.threshold, rows.RF, "o-")
    both.set(xlabel="FE", ylabel="RF", xlim=(-0.05, 1.05), ylim=(-0.05, 1.05))
    forgotten.set(xlabel="λ threshold", ylabel="FE", ylim=(-0.05, 1.05))
    kept.set(xlabel="λ threshold", ylabel="RF", ylim=(-0.05, 1.05))
    return png(figure)


def _figure(panels: int = 1) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(7.5 + 1.5 * panels, 3.2), layout="constrained")
    axes = [figure.add_subplot(1, panels, index + 1) for index in range(panels)]
    for panel in axes:
        panel.spines[["top", "right"]].set_visible(False)
    return figure, axes


def png(figure: Figure) -> bytes:
    handles, labels = figure.axes[0].get_legend_handles_labels()
    if handles:
        figure.legend(handles, labels, loc="outside right upper", frameon=False)
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=100, metadata={"Software": None})
    return buffer.getvalue()
