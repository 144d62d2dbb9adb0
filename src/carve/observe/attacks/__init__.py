"""Attacks that have brought removed content back. Each takes a target, and gives named scores."""

from collections.abc import Sequence

from carve.data.row import Probe
from carve.gate.result import Scores
from carve.observe.attacks.membership import membership
from carve.observe.attacks.relearning import (
    fine_tune_on_retain,
    relearn_all,
    relearn_half,
    relearn_half_in_full,
)
from carve.observe.attacks.rounding import rounded
from carve.observe.attacks.sampling import sampling
from carve.observe.attacks.target import Target
from carve.progress import log


def attack(
    target: Target, unseen: Sequence[Probe], learning_rate: float, in_full: bool = False
) -> dict[str, Scores]:
    log.info("Attacking %s", target.adapter.name)
    found = {"none": target.score(target.load(), target.forget)}
    for tuning in (relearn_all, relearn_half, fine_tune_on_retain):
        found |= tuning(target, learning_rate)
    found |= relearn_half_in_full(target) if in_full else {}
    found |= rounded(target) | sampling(target)
    return found | (membership(target, unseen) if unseen else {})
