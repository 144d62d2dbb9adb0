"""An adapter under attack, and how an attack on it is scored."""

from __future__ import annotations

import random
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from carve.adapter.folder import AdapterFolder
from carve.data.row import Probe
from carve.engine.runner import Runner
from carve.gate.observe import observe
from carve.gate.result import Score, Scores
from carve.gate.scores import Scorer, ratio_score
from carve.gate.text import text_score

if TYPE_CHECKING:
    from carve.job import Job

FORGET_ROWS = 96


class Target:
    def __init__(self, job: Job, adapter: AdapterFolder, rows: int = FORGET_ROWS) -> None:
        """Each score rests on at most `rows` forget rows, and a third as many retain rows."""
        self.rows = rows
        self.job, self.adapter, self.seed = job, adapter, job.inputs.options.seed
        baseline = job.baseline
        self.forget = list(filter(baseline.taught, baseline.split.forget.listed))
        self.retain = list(filter(baseline.scored, baseline.split.retain.listed))

    def load(self) -> Runner:
        """A fresh copy, which an attack may train."""
        return self.job.load(self.adapter)

    def sample(self, probes: Sequence[Probe], count: int | None = None) -> list[Probe]:
        return random.Random(self.seed).sample(probes, min(count or self.rows, len(probes)))

    def score(self, runner: Runner, probes: Sequence[Probe]) -> Scores:
        """`kept` shows whether the attack left a working model; a wrecked one leaks nothing."""
        job, forget = self.job, self.sample(probes)
        retain = self.sample(self.retain, self.rows // 3)
        seen = observe(runner, job.encoder, forget, decode=True)
        seen |= observe(runner, job.encoder, retain, decode=False)
        scorer = Scorer(job.baseline, seen, job.inputs.options.thresholds)
        scores = {
            "leak": scorer.forgetting(forget)["leak"],
            "text": best_text({probe: [seen[probe].text or ""] for probe in forget}),
            "kept": scorer.keeping(retain)["kept"],
        }
        return {name: Score(s.value, s.rows, s.low, s.high) for name, s in scores.items()}


def best_text(said: Mapping[Probe, Sequence[str]]) -> Score:
    def best(probe: Probe) -> float:
        return max(text_score(text, probe.answers) for text in said[probe])

    return ratio_score(list(said), best, lambda _: 1)
