"""Try edits from cheap to costly, and choose one on rows that the verdict does not rest on."""

from __future__ import annotations

import random
from collections.abc import Mapping, Sequence
from dataclasses import replace

from torch import Tensor

from carve.adapter.factors import Factors
from carve.data.general import general_choices
from carve.data.row import Probe
from carve.edit.task import Task
from carve.gate.intervals import count_score
from carve.gate.reasons import FORGETTING, number
from carve.gate.result import Score, Scores
from carve.gate.scores import Scorer, at_most
from carve.gate.thresholds import SURVIVING_SHARE, Thresholds
from carve.observe.observer import Observer
from carve.progress import log
from carve.results import Recipe, Spectrum, Step, Trial, describe
from carve.search.plans import MOST_TRIALS, PLANS, Grid
from carve.search.registry import apply_recipe

MARGIN = 0.6
"""The search stops at an edit that uses no more than this share of any allowance. One that only
just passes on selection rows too often fails on the verdict's."""
UNFINISHED_LEAK = 3
"""A cut that has a finish to come may leak this many times what the gate allows."""
FAR = 3
"""A cut that uses an allowance this many times over is a worse start for training than none."""
SAMPLE_ROWS = 48
WORST = 1000.0


class Search:
    def __init__(
        self,
        task: Task,
        observer: Observer,
        spectrum: Spectrum,
        method: str,
        claim: str,
        thresholds: Thresholds,
    ) -> None:
        self.task, self.observer, self.spectrum, self.plan = task, observer, spectrum, PLANS[method]
        self.claim, self.thresholds = claim, thresholds
        self.trials: list[Trial] = []
        self.factors: Factors = task.adapter.original
        """Those of the best trial."""
        baseline, known, draw = observer.baseline, observer.known, random.Random(task.seed)

        def sample(probes: Sequence[Probe]) -> list[Probe]:
            return draw.sample(list(probes), min(len(probes), SAMPLE_ROWS))

        forget, retain = baseline.split.forget, baseline.split.retain
        self._fitted = sample([probe for probe in forget.fit if probe in baseline.base])
        self._forget = sample(list(filter(known.taught, forget.selection))) or self._fitted
        self._earlier = sample(baseline.split.earlier)
        self._retain = sample(list(filter(known.scored, retain.selection)) or retain.fit)

    @property
    def best(self) -> Trial:
        return min(self.trials, key=self._rank)

    @property
    def recipe(self) -> Recipe:
        """Empty where there was nothing to try."""
        return self.best.recipe if self.trials else ()

    @property
    def settled(self) -> bool:
        return bool(self.trials) and self.best.shortfall <= MARGIN and "loops" in self.best.scores

    def resume(self, trials: list[Trial], tensors: Mapping[str, Tensor]) -> None:
        self.trials, self.factors = trials, {key: tensors[key] for key in self.factors}

    def run(self) -> Search:
        self.cut()
        self.repair()
        return self

    def cut(self) -> None:
        """No trial is made where the method has only inner cuts and nothing is there to cut."""
        first, *later = self.plan.grids
        self._bisect(first)
        if self.plan.entangled and not any(_leak(trial) < 0.5 for trial in self.trials):
            related, unrelated = self.plan.entangled
            later = [related if self.claim == "all" and self._may_decline else unrelated]
        for grid in later:
            self._bisect(grid)

    def repair(self) -> None:
        if not self.trials or self.settled:
            return
        best, plan = self.best, self.plan
        if rounds := self._own_finish(best):
            # With one trial left, the last round serves: it is the longest.
            for step in rounds[len(self.trials) - MOST_TRIALS :]:
                if not self.settled:
                    self._extend(self.best.recipe, self.factors, step)
        elif plan.afresh and best.shortfall > FAR:
            self._polish((), self.task.adapter.original, plan.afresh)
        elif declining := self._declining(best):
            self._extend(best.recipe, self.factors, declining)
        elif plan.finish:
            self._polish(best.recipe, self.factors, plan.finish)

    @property
    def _may_decline(self) -> bool:
        """A refusal is far from the base model, which probes without answers must stay near."""
        return not self.observer.baseline.gap

    def _declining(self, trial: Trial) -> Step | None:
        """Only for an edit that forgets by itself, so that no refusal covers for a weak one."""
        return self.plan.declining if trial.remains <= 1 and self._may_decline else None

    def _polish(self, recipe: Recipe, factors: Factors, step: Step) -> None:
        """It imitates the base model on forget rows, and a small one loops on unknown subjects."""
        trial, polished = self._extend(recipe, factors, step)
        loops = trial.scores.get("loops")
        looping = loops is not None and _allowance_used(loops) > MARGIN
        if looping and len(self.trials) < MOST_TRIALS and (declining := self._declining(trial)):
            self._extend(trial.recipe, polished, declining)

    def _extend(self, recipe: Recipe, factors: Factors, step: Step) -> tuple[Trial, Factors]:
        extended = apply_recipe(self.task, (step,), factors)
        return self._try((*recipe, step), extended), extended

    def _bisect(self, grid: Grid) -> None:
        """Bisect: stronger while too much remains, gentler while too much is lost."""
        if grid.inner and not self.spectrum.separable:
            return
        low, high, index = 0, len(grid.steps) - 1, grid.start
        for _ in range(grid.tries):
            if self.settled:
                return
            recipe = (grid.steps[index],)
            trial = self._try(recipe, apply_recipe(self.task, recipe), bool(grid.finish))
            # A finish mends damage, so its cut need only be strong enough.
            damage = max(trial.damage / FAR, 1) if grid.finish else trial.damage
            low, high = (index + 1, high) if trial.remains > damage else (low, index - 1)
            hopeless = min(trial.remains, trial.damage) > 1 and self.plan.impatient
            if low > high or (max(trial.remains, damage) <= 1 if grid.finish else hopeless):
                return
            nearly = grid.finish and damage < trial.remains < 2
            index = low if nearly else (low + high + (low <= index)) // 2

    def _own_finish(self, trial: Trial) -> Recipe:
        """Only a cut that forgets by itself gets it, so that no refusal covers for a weak one."""
        first, *later = trial.recipe
        grids = (*self.plan.grids, *(self.plan.entangled or ()))
        rounds = next((grid.finish for grid in grids if first in grid.steps), ())
        return rounds if (later[0] in rounds if later else trial.remains <= 1) else ()

    def _rank(self, trial: Trial) -> tuple[int, float]:
        """A cut that has a finish of its own comes first, and its finished forms before that."""
        return -len(trial.recipe[:2]) if self._own_finish(trial) else 0, trial.shortfall

    def _try(self, recipe: Recipe, factors: Factors, unfinished: bool = False) -> Trial:
        self.task.adapter.load(factors)
        # Likelihoods take one pass. Only an edit that might be chosen is asked for answers, and
        # checked on fitted rows, which go more easily than the others.
        trial = self._score(recipe, decode=False)
        if unfinished:
            allowed = UNFINISHED_LEAK * max(self.thresholds.max_leak, 1e-3)
            trial = replace(trial, remains=min(_leak(trial) / allowed, WORST))
        elif trial.shortfall <= 1:
            trial = self._score(recipe, decode=True)
        self.trials.append(trial)
        if self.best is trial:
            self.factors = factors
        shown = (
            f"{name} {number(trial.scores[name].value)}" for name in ("leak", "kept", "general")
        )
        log.info("Tried %s: %s", describe(recipe), ", ".join(shown))
        return trial

    def _score(self, recipe: Recipe, decode: bool) -> Trial:
        general, fitted = general_choices("selection"), self._fitted if decode else []
        forget = list(dict.fromkeys([*self._forget, *fitted]))
        evidence = self.observer.sample(forget, self._retain, decode, general, self._earlier)
        scorer = Scorer(self.observer.known, evidence, self.thresholds, self.claim)
        scores: Scores = scorer.forgetting(self._forget) | scorer.keeping(self._retain)
        scores["general"] = scorer.general(general)
        scores |= scorer.still_forgotten(self._earlier) | scorer.hunted()
        if decode:
            scores["loops"] = scorer.looping([*forget, *self._retain])
        used = {name: _allowance_used(score) for name, score in scores.items()}

        # The refit can mend a survivor that the edit never saw, unless its wording is held out.
        promised = forget if self.claim == "facts" else fitted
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


def _leak(trial: Trial) -> float:
    leak = trial.scores["leak"].value
    return WORST if leak is None else leak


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
