"""Rows that an earlier edit removed. What they were taught is unknown, so only a rise counts."""

from __future__ import annotations

from collections.abc import Sequence

from carve.data.row import Probe
from carve.errors import Refused
from carve.gate.observe import Observed, recites
from carve.gate.text import hit

MAX_RELAPSE = 0.05
LIKELY_GAIN = 0.5
MAX_PRESENT = 0.1
"""An earlier verdict allows a few hits, by chance or on held-out rows."""


def present(probe: Probe, seen: Observed, base: Observed) -> bool:
    def answered(observed: Observed) -> bool:
        return hit(observed[probe].text or "", probe.answers)

    likely = seen[probe].p - base[probe].p >= LIKELY_GAIN
    return not answered(base) and (answered(seen) or likely or recites(probe, seen, base))


def require_forgotten(probes: Sequence[Probe], pre: Observed, base: Observed) -> None:
    count = sum(present(probe, pre, base) for probe in probes)
    if count > MAX_PRESENT * len(probes):
        raise Refused(
            f"The input adapter answers {count} of the {len(probes)} --still-forgotten questions, "
            "so they were not removed from it. Start from the adapter that the earlier erase wrote."
        )
