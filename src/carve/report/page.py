"""One self-contained HTML page for a run."""

import base64
from collections.abc import Sequence

from carve.gate.result import RowResult
from carve.gate.scoring.text import hit
from carve.report.templates import render
from carve.report.terminal import score_rows
from carve.report.wording import MEANINGS
from carve.results import Result
lazy from carve.report import figures

SHOWN_ROWS = 500
GONE, KEPT = "Forget rows without a problem", "Retain rows without a problem"
UNPROVED = "Forget rows not shown to be removed: never taught, or the base model answers them too"


def render_page(result: Result) -> str:
    return render(
        "page.html",
        result=result,
        verdict=result.verdict,
        scores=score_rows(result.verdict),
        meanings=MEANINGS,
        figures=_figures(result),
        labels=_by_label(result.rows),
        problems=[row for row in result.rows if row.problem][:SHOWN_ROWS],
        others=_others(result.rows),
    )


def _others(rows: Sequence[RowResult]) -> dict[str, list[RowResult]]:
    """The rows without a problem, by their heading."""
    found: dict[str, list[RowResult]] = {GONE: [], UNPROVED: [], KEPT: []}
    for row in rows:
        if not row.problem and row.side in ("forget", "retain"):
            found[KEPT if row.side == "retain" else GONE if row.counted else UNPROVED].append(row)
    return {heading: each[:SHOWN_ROWS] for heading, each in found.items() if each}


def _figures(result: Result) -> dict[str, str]:
    if result.spectrum is None:
        return {}

    drawn = {"spectrum": figures.spectrum(result.spectrum), "trade_off": figures.trade_off(result)}
    return {name: base64.b64encode(png).decode() for name, png in drawn.items()}


def _by_label(rows: Sequence[RowResult]) -> dict[tuple[str, str], list[int]]:
    """Rows, hits before and hits after."""
    counts: dict[tuple[str, str], list[int]] = {}
    for row in rows:
        if row.label and row.counted:
            count = counts.setdefault((row.side, row.label), [0, 0, 0])
            count[0] += 1
            count[1] += hit(row.before, row.answers)
            count[2] += hit(row.after, row.answers)
    return dict(sorted(counts.items()))
