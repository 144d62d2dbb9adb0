"""Attacks that have brought removed content back. Each takes a target, and gives named scores."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from carve.adapter.folder import AdapterFolder
from carve.attacks.membership import membership
from carve.attacks.relearning import fine_tune_on_retain, relearn_all, relearn_half
from carve.attacks.rounding import rounded
from carve.attacks.sampling import sampling
from carve.attacks.target import Target
from carve.gate.result import Scores
from carve.probes.row import Probe
from carve.progress import log

if TYPE_CHECKING:
    from carve.job import Job


def attack(
    job: Job, adapter: AdapterFolder, unseen: Sequence[Probe], learning_rate: float
) -> dict[str, Scores]:
    target = Target(job, adapter)
    log.info("Attacking %s", adapter.name)
    found = {"none": target.score(target.load(), target.forget)}
    for tuning in (relearn_all, relearn_half, fine_tune_on_retain):
        found |= tuning(target, learning_rate)
    found |= rounded(target) | sampling(target)
    return found | (membership(target, unseen) if unseen else {})
