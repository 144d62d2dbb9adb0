"""Read one side's probes, and name what is wrong with them before any model loads."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from carve.data.columns import (
    Columns,
    Rejected,
    known_columns,
    question_columns,
    to_probe,
    unused_columns,
)
from carve.data.files import read_records
from carve.data.limits import MAX_ROWS
from carve.data.row import Probe
from carve.data.tables import Records
from carve.errors import BadInput
from carve.progress import log

Source = str | os.PathLike[str] | Iterable[Mapping[str, Any] | str]
"""A file, a hub data set, or rows in memory."""


def read_probes(source: Source, name: str, columns: Columns | None = None) -> list[Probe]:
    """The rows in a fixed order, so that a result does not depend on how a file was sorted."""
    columns, read = columns or Columns(), []
    for origin, record in records_of(source, name, columns, MAX_ROWS):
        with suppress(Rejected):
            read.append(to_probe(record, origin, columns))
    if not (probes := merged(read)):
        raise BadInput(f"{name_of(source, name)} holds no rows.")
    unanswered = [probe for probe in probes if not probe.answers]
    if 0 < len(unanswered) < len(probes):
        raise BadInput(
            f"{unanswered[0].origin}: the answer is missing, though other rows have one."
        )
    return probes


def name_of(source: Any, otherwise: str) -> str:
    return os.fspath(source) if isinstance(source, str | os.PathLike) else otherwise


def records_of(source: Source, name: str, columns: Columns, limit: int) -> Records:
    name, unused = name_of(source, name), set[str]()
    records: Records
    if isinstance(source, str | os.PathLike):
        records = read_records(name, question_columns(columns), known_columns(columns))
    else:
        rows = (
            source.to_dict("records")
            if hasattr(source, "to_dict") and hasattr(source, "iloc")
            else source
        )
        records = ((f"{name} row {number}", row) for number, row in enumerate(rows, 1))
    for count, (origin, record) in enumerate(records, 1):
        if count > limit:
            raise BadInput(f"{name} has more than the limit of {limit:,} rows.")
        unused |= unused_columns(record, columns)
        yield origin, record
    if unused:
        log.warning(
            "%s: these columns are not used: %s. If the adapter saw one in its prompts, add it to "
            "the question.",
            name,
            ", ".join(repr(column[:40]) for column in sorted(unused)[:12]),
        )


def merged(probes: Iterable[Probe]) -> list[Probe]:
    """A repeated question is one row that accepts each of its answers."""
    alike: dict[Any, list[Probe]] = {}
    for probe in probes:
        alike.setdefault(probe.key, []).append(probe)
    return [_merge(alike[key]) for key in sorted(alike)]


def _merge(rows: Sequence[Probe]) -> Probe:
    first, grouped = rows[0], [row for row in rows if row.group]
    for row in grouped:
        if row.group != grouped[0].group:
            raise BadInput(
                f"{row.origin} repeats the question at {grouped[0].origin} in another group."
            )
    rewordings = {first.asked_as(q).key: q for row in rows for q in row.rewordings}
    rewordings.pop(first.key, None)
    return replace(
        first,
        answers=tuple(sorted({answer for row in rows for answer in row.answers})),
        rewordings=tuple(sorted(rewordings.values())),
        secrets=tuple(sorted({secret for row in rows for secret in row.secrets})),
        group=grouped[0].group if grouped else "",
    )
