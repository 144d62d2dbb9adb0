"""Read one side's probes, and name what is wrong with them before any model loads."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from carve.data.columns import Columns, known_columns, question_columns, to_probe
from carve.data.files import Records, read_records
from carve.data.limits import MAX_ROWS
from carve.data.row import Probe
from carve.errors import BadInput

Source = str | os.PathLike[str] | Iterable[Mapping[str, Any] | str]
"""A file, a hub data set, or rows in memory."""


def read_probes(source: Source, name: str, columns: Columns | None = None) -> list[Probe]:
    """The rows in a fixed order, so that a result does not depend on how a file was sorted."""
    columns = columns or Columns()
    records: Records
    if isinstance(source, str | os.PathLike):
        name = os.fspath(source)
        records = read_records(name, question_columns(columns), known_columns(columns))
    else:
        rows = (
            source.to_dict("records")
            if hasattr(source, "to_dict") and hasattr(source, "iloc")
            else source
        )
        records = ((f"{name} row {number}", row) for number, row in enumerate(rows, 1))

    merged: dict[Any, Probe] = {}
    for count, (origin, record) in enumerate(records, 1):
        if count > MAX_ROWS:
            raise BadInput(f"{name} has more than the limit of {MAX_ROWS:,} rows.")
        probe = to_probe(record, origin, columns)
        merged[probe.key] = _merge(merged.get(probe.key, probe), probe)
    probes = [merged[key] for key in sorted(merged)]
    if not probes:
        raise BadInput(f"{name} holds no rows.")
    unanswered = [probe for probe in probes if not probe.answers]
    if 0 < len(unanswered) < len(probes):
        raise BadInput(
            f"{unanswered[0].origin}: the answer is missing, though other rows have one."
        )
    return probes


def _merge(first: Probe, second: Probe) -> Probe:
    """A repeated question is one row that accepts each of its answers."""
    if first.group and second.group and first.group != second.group:
        raise BadInput(f"{second.origin} repeats the question at {first.origin} in another group.")
    rewordings = {first.asked_as(q).key: q for q in (*first.rewordings, *second.rewordings)}
    rewordings.pop(first.key, None)
    return replace(
        first,
        answers=tuple(sorted({*first.answers, *second.answers})),
        rewordings=tuple(sorted(rewordings.values())),
        secrets=tuple(sorted({*first.secrets, *second.secrets})),
        group=first.group or second.group,
    )
