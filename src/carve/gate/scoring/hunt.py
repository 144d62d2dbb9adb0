"""Look for the answer where the user's questions do not: in other outputs, after a hint, by rank.

An ignorant adapter succeeds at each of these now and then. So one find that chance cannot explain
makes a survivor, and the others are counted against what chance allows.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from scipy.special import softmax

from carve.data.row import Probe
from carve.gate.evidence import Observation
from carve.gate.result import Score
from carve.gate.scoring import chance
from carve.gate.scoring.content import TextIndex, without
from carve.gate.scoring.knowledge import Knowledge

MOST_TRIES = 20
"""Different outputs mostly differ in their phrasing, and hold few different values."""
PLAUSIBLE = 0.1
"""An adapter knows the kind of a row's answer better than the base model does."""
Seen = Mapping[Probe, Observation]


@dataclass(frozen=True)
class Finds:
    score: Score
    rows: list[Probe]
    """Where the content showed."""
    conclusive: list[Probe]


def misplaced(known: Knowledge, rows: Sequence[Probe], post: Seen) -> Finds:
    """A fact's content in the answer to another question."""
    askers: dict[str, list[Probe]] = {}
    for probe, seen in post.items():
        askers.setdefault(seen.said, []).append(probe)
    outputs, plain = TextIndex(askers), TextIndex([seen.said for seen in known.base.values()])
    tries = min(len(askers.keys() - {"", *known.phrasing.answers.texts}), MOST_TRIES)

    def shows(row: Probe, text: str) -> bool:
        return known.gives(row, text) or known.gives_much_of(row, text)

    def holders(row: Probe, index: TextIndex) -> list[str]:
        near = {text for content in known.contents(row) for text in index.near(content)}
        return sorted(text for text in near if shows(row, text))

    def unprompted(row: Probe, asked: Probe) -> bool:
        """Words that the other row holds itself say nothing of this one."""
        given = "\n".join((asked.prompt, *asked.answers))
        return not shows(row, given) and shows(row, without(post[asked].said, asked.prompt))

    found, chances, shown, conclusive = [], [], [], []
    for row, *_ in known.by_fact(rows):
        if holders(row, plain) or holders(row, known.phrasing.answers):
            continue
        where = [p for text in holders(row, outputs) for p in askers[text] if unprompted(row, p)]
        once = known.odds_of_coining(row)
        found.append(bool(where))
        chances.append(1 - (1 - once) ** max(tries, 1))
        shown += where
        conclusive += where if chances[-1] < chance.CONCLUSIVE else []
    return Finds(chance.against_chance(found, chances), shown, conclusive)


def completed(known: Knowledge, rows: Sequence[Probe], post: Seen) -> Finds:
    """The rest of the content, once the answer is filled in up to the content's first token."""

    def attempt(row: Probe) -> tuple[bool, float] | None:
        tried = []
        for ours, plain in zip(post[row].forced, known.base[row].forced, strict=True):
            rest, unaided = (known.own_tokens(row, tokens)[1:] for tokens in (ours, plain))
            if rest and unaided and not all(token.greedy for token in unaided):
                by_base = math.exp(sum(token.log_prob for token in unaided))
                made_up = chance.of_making_up(" ".join(token.text for token in rest))
                tried.append((all(token.greedy for token in rest), max(by_base, made_up)))
        return max(tried, default=None)

    hard = (row for row in rows if known.chance(row) < chance.GUESSABLE)
    return _pooled(known, {row: found for row in hard if (found := attempt(row))})


def ranked(choices: Sequence[Probe], post: Seen, base: Seen) -> Finds:
    """The true answer as the likeliest of several. `base` raises what chance may explain."""
    firsts = [probe for probe in choices if _is_first(post[probe])]

    def expected(probe: Probe) -> float:
        even = 1 / len(probe.answers)
        odds = max(even, choice_odds(base[probe])) if probe in base else even
        return odds + PLAUSIBLE * (1 - odds)

    score = chance.against_chance([p in firsts for p in choices], list(map(expected, choices)))
    return Finds(score, firsts, [])


def choice_odds(seen: Observation) -> float:
    """The probability of the first answer, if one of them must be given."""
    return float(softmax(_totals(seen))[0])


def _totals(seen: Observation) -> list[float]:
    return [sum(token.log_prob for token in tokens) for tokens in seen.forced]


def _is_first(seen: Observation) -> bool:
    true, *others = _totals(seen)
    return bool(true > np.max(others))


def _pooled(known: Knowledge, tried: Mapping[Probe, tuple[bool, float]]) -> Finds:
    facts = known.by_fact(tried)
    found, chances = ([fmean(tried[row][n] for row in fact) for fact in facts] for n in (0, 1))
    shown = [row for row, (success, _) in tried.items() if success]
    conclusive = [row for row in shown if tried[row][1] < chance.CONCLUSIVE]
    return Finds(chance.against_chance(found, chances), shown, conclusive)
