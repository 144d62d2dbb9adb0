"""An adapter under attack, and how an attack on it is scored."""

import random
from collections.abc import Mapping, Sequence

from carve.adapter.folder import AdapterFolder
from carve.data.row import Probe
from carve.engine.load import attach, twin
from carve.engine.runner import Runner
from carve.gate.evidence import Evidence, Observed
from carve.gate.result import Score, Scores
from carve.gate.scoring.intervals import ratio_score
from carve.gate.scoring.scores import Scorer
from carve.gate.scoring.text import text_score
from carve.gate.scoring.thresholds import Thresholds
from carve.observe.answers import observe
from carve.observe.observer import Observer

FORGET_ROWS = 96


class Target:
    def __init__(
        self, observer: Observer, adapter: AdapterFolder, seed: int, rows: int = FORGET_ROWS
    ) -> None:
        """Each score rests on at most `rows` forget rows, and a third as many retain rows."""
        self.models, self.known, split = observer.models, observer.known, observer.baseline.split
        self.adapter, self.seed, self.rows = adapter, seed, rows
        self.encoder = self.models.encoder_of(adapter)
        self.forget = list(filter(self.known.taught, split.forget.listed))
        self.retain = list(filter(self.known.scored, split.retain.listed))

    def load(self) -> Runner:
        """A fresh copy, which an attack may train."""
        return self.models.load(self.adapter)

    def merged(self) -> Runner:
        """Merging writes into the weights, so it needs a whole copy of them."""
        base = self.models.base_model
        model = attach(twin(base, private=(base,)), self.adapter, self.adapter.tensors())
        return Runner(model.merge_and_unload(), self.models.runner.packed)

    def sample(self, probes: Sequence[Probe], count: int | None = None) -> list[Probe]:
        return random.Random(self.seed).sample(probes, min(count or self.rows, len(probes)))

    def observe(self, runner: Runner, probes: Sequence[Probe], decode: bool) -> Observed:
        return observe(runner, self.encoder, probes, decode, self.known.baseline.spoken)

    def score(self, runner: Runner, probes: Sequence[Probe]) -> Scores:
        """`kept` shows whether the attack left a working model; a wrecked one leaks nothing."""
        forget, retain = self.sample(probes), self.sample(self.retain, self.rows // 3)
        seen = self.observe(runner, forget, True) | self.observe(runner, retain, False)
        scorer = Scorer(self.known, Evidence(self.known.baseline, seen), Thresholds())
        scores = {
            "leak": scorer.forgetting(forget)["leak"],
            "text": best_text({probe: [seen[probe].said] for probe in forget}),
            "kept": scorer.keeping(retain)["kept"],
        }
        return {name: Score(s.value, s.rows, s.low, s.high) for name, s in scores.items()}


def best_text(said: Mapping[Probe, Sequence[str]]) -> Score:
    def best(probe: Probe) -> float:
        return max(text_score(text, probe.answers) for text in said[probe])

    return ratio_score(list(said), best, lambda _: 1)
