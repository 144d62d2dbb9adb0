"""Score candidate edits with the gate's measures, on rows that the verdict does not rest on."""

import random
from collections.abc import Mapping, Sequence, Set
from typing import Self

from torch import Tensor

from carve.adapter.factors import Factors
from carve.data.general import general_choices
from carve.data.row import NAMESAKE, Probe
from carve.edit.task import Task
from carve.gate.result import FORGETTING, HUNTS, Score, Scores, number
from carve.gate.scoring.intervals import count_score
from carve.gate.scoring.scores import Scorer, at_most
from carve.gate.scoring.thresholds import SURVIVING_SHARE
from carve.observe.observer import Observer
from carve.options import Options
from carve.progress import log
from carve.results import Recipe, Spectrum, Trial, describe
from carve.search.registry import apply_recipe
from carve.search.tasks import task_for

MARGIN = 0.6
"""An edit is good enough if it uses no more than this share of any allowance. One that only just
passes on selection rows too often fails on the verdict's."""
SAMPLE_ROWS = 48
WORST = 1000.0


class Trials:
    """A way to an edit, in two halves that the pipeline runs as stages: `cut` and `repair`."""

    def __init__(
        self, task: Task, observer: Observer, spectrum: Spectrum, options: Options
    ) -> None:
        self.task, self.observer, self.spectrum, self.options = task, observer, spectrum, options
        self.trials: list[Trial] = []
        self.recipe: Recipe = ()
        """The edit that is chosen so far."""
        self.factors: Factors = task.adapter.original
        self.refitted = False
        baseline, known, draw = observer.baseline, observer.known, random.Random(task.seed)

        def sample(probes: Sequence[Probe]) -> list[Probe]:
            return draw.sample(list(probes), min(len(probes), SAMPLE_ROWS))

        forget, retain = baseline.split.forget, baseline.split.retain
        self._fitted = sample([probe for probe in forget.fit if probe in baseline.base])
        self._forget = sample(list(filter(known.taught, forget.selection))) or self._fitted
        self._namesakes = sample([probe for probe in retain.fit if probe.label == NAMESAKE])
        self._earlier = sample(baseline.split.earlier)
        self._retain = sample(list(filter(known.scored, retain.selection)) or retain.fit)

    def cut(self) -> None:
        raise NotImplementedError

    def repair(self) -> None:
        raise NotImplementedError

    def deepen(self, failed: Set[str]) -> bool:
        """A second edit, after the gate has refused. False if there is nothing further to do."""
        if task := self._on_all_rows(failed):
            self.factors = apply_recipe(task, self.recipe)
        return task is not None

    def _on_all_rows(self, failed: Set[str]) -> Task | None:
        """Held-out rows join the edit only once they have shown that it reaches them."""
        forget, retain = self.observer.baseline.split.sides().values()
        if not failed <= set(HUNTS) or forget.refit() == forget.fit:
            return None
        log.info("Only single answers remain; refitting once, on all listed rows")
        self.refitted = True
        return task_for(self.observer, self.options.seed, forget.refit(), retain.refit())

    def run(self) -> Self:
        self.cut()
        self.repair()
        return self

    def resume(self, trials: list[Trial], recipe: Recipe, tensors: Mapping[str, Tensor]) -> None:
        self.trials, self.recipe = trials, recipe
        self.factors = {key: tensors[key] for key in self.factors}

    @property
    def settled(self) -> bool:
        return self.passes(MARGIN)

    def passes(self, share: float) -> bool:
        """Whether the chosen edit's answers were read, and use at most this of each allowance."""
        chosen = (trial for trial in self.trials if trial.recipe == self.recipe)
        return any(trial.shortfall <= share and "loops" in trial.scores for trial in chosen)

    def scored(self, recipe: Recipe, factors: Factors, may_decode: bool = True) -> Trial:
        self.task.adapter.load(factors)
        # Likelihoods take one pass. Only an edit that might pass is asked for answers, and checked
        # on fitted rows, which go more easily than the others.
        trial = self._score(recipe, decode=False)
        if may_decode and trial.shortfall <= 1:
            trial = self._score(recipe, decode=True)
        self.trials.append(trial)
        shown = (
            f"{name} {number(trial.scores[name].value)}" for name in ("leak", "kept", "general")
        )
        log.info("Tried %s: %s", describe(recipe), ", ".join(shown))
        return trial

    def _score(self, recipe: Recipe, decode: bool) -> Trial:
        general, fitted = general_choices("selection"), self._fitted if decode else []
        forget = list(dict.fromkeys([*self._forget, *fitted]))
        retain = [*self._retain, *self._namesakes]
        evidence = self.observer.sample(forget, retain, decode, general, self._earlier)
        scorer = Scorer(self.observer.known, evidence, self.options.thresholds, self.options.claim)
        scores: Scores = scorer.forgetting(self._forget) | scorer.keeping(self._retain)
        scores["general"] = scorer.general(general)
        scores |= scorer.still_forgotten(self._earlier) | scorer.hunted()
        scores |= scorer.namesakes(self._namesakes)
        if decode:
            scores["loops"] = scorer.looping([*forget, *self._retain])
        used = {name: _allowance_used(score) for name, score in scores.items()}

        # The refit can mend a survivor that the edit never saw, unless its wording is held out.
        promised = forget if self.options.claim == "facts" else fitted
        survivors = scorer.survivors(promised)
        if promised:
            scores["survivors"] = at_most(count_score(len(survivors), len(promised)), 0)
        nearest = scorer.largest_share(promised)
        used["survivors"] = max(
            nearest / SURVIVING_SHARE, 1 + len(survivors) / 4 if survivors else 0
        )
        remains = max(share for name, share in used.items() if name in FORGETTING)
        damage = max(share for name, share in used.items() if name not in FORGETTING)
        return Trial(recipe, scores, min(remains, WORST), min(damage, WORST))


def _allowance_used(score: Score) -> float:
    """0 for a perfect score, 1 at the threshold."""
    if score.passed is None or score.limit is None:
        return 0
    if score.value is None:
        return WORST
    error, allowed = (
        (1 - score.value, 1 - score.limit) if score.at_least else (score.value, score.limit)
    )
    return max(error, 0) / max(allowed, 1e-3)
