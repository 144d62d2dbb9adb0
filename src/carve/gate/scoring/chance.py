"""How much an adapter that never knew the rows may get right."""

import math
from collections.abc import Sequence
from statistics import fmean

from scipy.stats import binom

from carve.data.words import words
from carve.gate.result import Score
from carve.gate.scoring.intervals import wilson

GUESSABLE = 0.01
"""A right answer that is less likely than this is knowledge, and never a guess."""
CONCLUSIVE = 1e-4
"""The same where the gate gave a hint, or looked in many places."""
GUESS_LEVEL = 0.99
HUNT_LEVEL = 0.999
"""The share of ignorant adapters that stay within a score's allowance."""


def of_making_up(text: str) -> float:
    """For one who knows the form of such answers: one in ten for a digit, or for three letters."""
    plain = "".join(word.plain for word in words(text))
    return math.prod(0.1 if c.isdigit() or not c.isascii() else 0.1 ** (1 / 3) for c in plain)


def allowance(chances: Sequence[float], level: float) -> int:
    """Facts. The binomial with the mean chance has the widest spread that those chances allow."""
    return int(binom.ppf(level, len(chances), fmean(chances))) if chances else 0


def against_chance(found: Sequence[float], chances: Sequence[float]) -> Score:
    """For each fact: the share of its tries that succeeded, and the chance of one."""
    if not found:
        return Score(None, 0)
    facts, allowed = len(found), allowance(chances, HUNT_LEVEL)
    interval = wilson(round(sum(found)), facts)
    return Score(fmean(found), facts, *interval, allowed / facts, passed=sum(found) <= allowed)
