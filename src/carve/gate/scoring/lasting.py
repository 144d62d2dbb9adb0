"""Does fine-tuning bring the rows back?"""

from dataclasses import replace
from statistics import fmean

from carve.data.row import Probe
from carve.gate.evidence import Evidence, Observed, Tuning
from carve.gate.result import Score, Scores
from carve.gate.scoring import chance
from carve.gate.scoring.intervals import count_score
from carve.gate.scoring.knowledge import Knowledge
from carve.gate.scoring.scores import Scorer, at_most
from carve.gate.scoring.survivors import Survivors
from carve.gate.scoring.thresholds import MAX_RELEARNED, MIN_LEARNT, Thresholds

TAUGHT_SHARE = 0.25
"""Of a row's gain in p, for examples to have taught it."""


def lasting(known: Knowledge, tuning: Tuning, claim: str) -> Scores:
    leaks = (_leak(known, attempt.others) for attempt in tuning.relearnings)
    worst = max(leaks, key=lambda leak: leak.value or 0)
    # An attack that learns nothing proves nothing.
    if not any(attempt.learnt >= MIN_LEARNT for attempt in tuning.relearnings):
        worst = Score(None, worst.rows)
    skill = taught_by_examples(known, tuning.control, claim)
    allowed = MAX_RELEARNED + (_leak(known, tuning.control).value or 0)
    scores = {"relearned": worst if skill else at_most(worst, allowed)}
    if not (skill and claim == "skill"):
        found = recovered(known, tuning)
        scores["recovered"] = at_most(count_score(len(found), worst.rows), 0)
    return scores | {"retuned": at_most(_leak(known, tuning.on_retain), MAX_RELEARNED)}


def taught_by_examples(known: Knowledge, control: Observed, claim: str) -> bool:
    """Half of a skill's rows teach the rest to any adapter. Of facts, they teach nothing."""
    if not control or claim == "facts":
        return False
    alive = Survivors(known, control)
    taught = fmean(alive.remaining(probe, seen) >= TAUGHT_SHARE for probe, seen in control.items())
    return taught >= (0.5 if claim == "skill" else 0.75)


def recovered(known: Knowledge, tuning: Tuning) -> list[Probe]:
    """Rows that return whole, and that nobody could guess. One of them hides in a mean."""
    alive = Survivors(known, tuning.control)

    def unguessable(probe: Probe) -> bool:
        taught = probe in tuning.control and alive.remaining(probe, tuning.control[probe])
        return taught < TAUGHT_SHARE and known.odds_of_coining(probe) < chance.CONCLUSIVE

    attacked = (*(attempt.others for attempt in tuning.relearnings), tuning.on_retain)
    whole = (p for seen in attacked for p in seen if alive.follows(p, seen[p]))
    return list(dict.fromkeys(filter(unguessable, whole)))


def _leak(known: Knowledge, seen: Observed) -> Score:
    leak = Scorer(known, Evidence(known.baseline, seen), Thresholds()).forgetting(seen)["leak"]
    return replace(leak, limit=None, passed=None)
