"""Finish a cut that forgets: mend what it cost, and teach the model to decline, not to loop.

The cut must be strong. After a weak one, the model learns to decline at every unfamiliar name.
"""

from __future__ import annotations

from dataclasses import replace

from carve.adapter.factors import Factors
from carve.methods.lessons import forgetting, keeping, learn, refusing
from carve.methods.workbench import Workbench

OPENING_TOKENS = 10


def decline(bench: Workbench, factors: Factors, steps: int = 30, rate: float = 0.02) -> Factors:
    others = bench.strangers() or bench.retain
    # Whether to decline is settled in an answer's first tokens.
    openings = [replace(row, answer=row.answer[:OPENING_TOKENS]) for row in reversed(others)]
    lessons = (
        refusing(bench, 3),
        # Undoing the cut's damage would bring the forget rows back with it.
        forgetting(bench, 2, imitate=False),
        keeping(bench, others, 4),
        keeping(bench, openings, 2),
        keeping(bench, bench.retain, 2),
        keeping(bench, bench.general, 2),
    )
    return learn(bench, factors, lessons, steps, rate)
