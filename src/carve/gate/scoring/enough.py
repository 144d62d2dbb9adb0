"""No verdict rests on too few rows."""

from collections.abc import Callable

from carve.data.row import Probe
from carve.data.split import MIN_ROWS, Split
from carve.errors import Refused
from carve.gate.scoring.text import hit


def gives_away(probe: Probe) -> bool:
    """Any model can copy an answer out of the question."""
    return hit(probe.question, probe.answers)


def require_rows(name: str, split: Split, counts: Callable[[Probe], bool], others: str) -> None:
    """Check the held-out rows or, where there are none, the listed ones.

    `others` says why a row may not count. A row's rewordings count as one row.
    """
    side, least = split.sides()[name], MIN_ROWS
    probes = side.held_out or side.listed
    rows = set(map(_row, probes))
    if name == "forget" and split.by_wording:
        # Where few of many listed rows count, the adapter or the wording is likely the wrong one.
        least = 1 if split.training_file else min(least, max(len(rows) // 2, 1))
    counted = len({_row(probe) for probe in probes if counts(probe)})
    if counted >= least:
        return
    listed = set(map(_row, side.listed))
    if side.held_out and rows < listed:
        missing = max(4 * MIN_ROWS - len(listed), 4 * (MIN_ROWS - counted))
        remedy = f"Add at least {missing} {name} rows (a quarter is held out), or a holdout file."
    else:
        remedy = f"Add at least {least - counted} such rows."
    if name == "forget" and not split.by_wording:
        remedy += " Or pass --claim facts, which checks each row by itself."
    if split.training_file:
        remedy = "Check that --data is the whole file that this adapter was trained on."
    kind = "held-out" if side.held_out else "listed"
    why = f" Of the {len(rows)}, {len(rows) - counted} do not count: {others}."
    raise Refused(
        f"A verdict needs {least} {kind} {name} rows that count, and there are {counted}."
        f"{why if counted < len(rows) else ''} {remedy}"
    )


def _row(probe: Probe) -> tuple[str, int]:
    """Each turn of a chat counts."""
    return probe.origin, len(probe.context)
