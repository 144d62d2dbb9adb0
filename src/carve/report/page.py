"""One self-contained HTML page for a run."""

from __future__ import annotations

import base64
from collections.abc import Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined

from carve.gate.reasons import number
from carve.gate.result import RowResult
from carve.gate.text import hit
from carve.report.terminal import score_rows
from carve.report.wording import MEANINGS
from carve.results import Result, describe

SHOWN_ROWS = 500


def render_page(result: Result) -> str:
    environment = Environment(
        loader=PackageLoader("carve.report", "."), autoescape=True, undefined=StrictUndefined
    )
    environment.filters |= {"number": number, "describe": describe}
    return environment.get_template("page.html").render(
        result=result,
        verdict=result.verdict,
        scores=score_rows(result.verdict),
        meanings=MEANINGS,
        figures=_figures(result),
        labels=_by_label(result.rows),
        problems=[row for row in result.rows if row.problem][:SHOWN_ROWS],
        others={
            side: [row for row in result.rows if row.side == side and not row.problem][:SHOWN_ROWS]
            for side in ("forget", "retain")
        },
    )


def _figures(result: Result) -> dict[str, str]:
    if result.spectrum is None:
        return {}
    from carve.report import figures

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
