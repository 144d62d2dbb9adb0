"""No verdict rests on too few rows."""

from __future__ import annotations

from collections.abc import Callable

from carve.data.row import Probe
from carve.data.split import Side
from carve.errors import Refused
from carve.gate.text import hit

MIN_ROWS = 16


def gives_away(probe: Probe) -> bool:
    """Any model can copy an answer out of the question."""
    return hit(probe.question, probe.answers)


def require_rows(name: str, side: Side, counts: Callable[[Probe], bool], others: str) -> None:
    """Check the held-out rows or, where there are none, the listed ones.

    `others` says why a row may not count. A row's rewordings count as one row.
    """
    probes = side.held_out or side.listed
    rows = {probe.origin for probe in probes}
    counted = len({probe.origin for probe in probes if counts(probe)})
    if counted >= MIN_ROWS:
        return
    listed = {probe.origin for probe in side.listed}
    if side.held_out and rows < listed:
        missing = max(4 * MIN_ROWS - len(listed), 4 * (MIN_ROWS - counted))
        remedy = f"Add at least {missing} {name} rows (a quarter is held out), or a holdout file."
    else:
        remedy = f"Add at least {MIN_ROWS - counted} such rows."
    kind = "held-out" if side.held_out else "listed"
    why = f" Of the {len(rows)}, {len(rows) - counted} do not count: {others}."
    raise Refused(
        f"A verdict needs {MIN_ROWS} {kind} {name} rows that count, and there are {counted}."
        f"{why if counted < len(rows) else ''} {remedy}"
    )
