"""Finish a sharp cut: where it leaves the model lost, teach it to say so instead of looping.

The cut must be strong. After a weak one, the model learns to decline at every unfamiliar name.
"""

from __future__ import annotations

from dataclasses import replace

from carve.adapter.factors import Factors
from carve.methods.polish import match_teachers
from carve.methods.workbench import Workbench

OPENING_TOKENS = 10


def decline(bench: Workbench, factors: Factors, steps: int = 14, rate: float = 0.012) -> Factors:
    # Whether to decline is settled in an answer's first tokens.
    others = bench.strangers or bench.retain
    openings = [replace(row, answer=row.answer[:OPENING_TOKENS]) for row in others]
    sides = ((bench.refusals, 8), (openings, 8), (bench.retain, 3), (bench.general, 2))
    return match_teachers(bench, factors, sides, steps, rate)
