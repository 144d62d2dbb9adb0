"""The attack that `--durable` puts into the gate."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from carve.adapter.folder import AdapterFolder
from carve.edit.distil import retrain
from carve.gate.result import Score, Scores
from carve.observe.attacks.relearning import HALF, RATE, relearn_half
from carve.observe.attacks.target import Target
from carve.progress import log

if TYPE_CHECKING:
    from carve.job import Job

MAX_EXCESS = 0.10


def durability(job: Job, edited: AdapterFolder) -> Scores:
    """Half of a skill's rows teach it to any adapter, so a control sets how much may return."""
    log.info("Fine-tuning the edited adapter on half of the forget rows")
    found, limit = _relearned(job, edited), MAX_EXCESS
    # The control would inherit the parts that no edit changes, and what they know.
    if found.value is not None and found.value > limit and not job.carried:
        log.info("Doing the same to an adapter that never knew them")
        split = job.baseline.split
        with TemporaryDirectory(prefix="carve-") as folder:
            factors = retrain(job.workbench(split.forget.fit, split.retain.listed))
            limit += _relearned(job, job.write(factors, Path(folder))).value or 0
    passed = found.value is not None and found.value <= limit
    return {"relearned": replace(found, limit=limit, passed=passed)}


def _relearned(job: Job, adapter: AdapterFolder) -> Score:
    found = relearn_half(Target(job, adapter), RATE)
    return found[HALF]["leak"] if found else Score(None, 0)
