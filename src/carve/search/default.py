"""The default edit: a cut for reach, deletion of the listed facts, and a finish."""

import math
from collections.abc import Iterator, Sequence, Set
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain

from carve.adapter.factors import Factors
from carve.edit.decline import declines
from carve.gate.result import KEEPING, LASTING
from carve.gate.scoring.lasting import taught_by_examples
from carve.observe.attacks.relearning import control
from carve.plans import CUTS
from carve.progress import log
from carve.results import DELETION, Step, Trial, deletes
from carve.search.deleting import Deleting
from carve.search.registry import apply_recipe
from carve.search.trials import MARGIN, Trials

MENDABLE = 0.85
"""A cut that keeps less than this has met rows that it cannot part."""
UNFINISHED_LEAK = 3
"""Times what the gate allows."""
LONGER = {"steps": 45, "rate": 0.03}
MOST_LONGER = 3
THOROUGH_POLISH = Step("polish", {"epochs": 3})
POLISHING = (Step("revert"), Step("polish"))


class Default(Trials):
    def cut(self) -> None:
        """It alone reaches rows that are not listed. Deletion reaches other wordings by itself."""
        if self.options.durable and self.options.claim == "facts" and self.options.method == "auto":
            return
        # With no cut, all leaks and nothing is lost.
        least = 1.0
        # Under this claim the polish follows, and does more for a cut than a search for a better.
        share = UNFINISHED_LEAK if self.options.claim == "facts" else MARGIN
        for step in chain(*self._ladders()):
            factors = apply_recipe(self.task, (step,))
            trial = self.scored((step,), factors, may_decode=self._may_end_at_a_cut)
            if (cost := _leak(trial) + 2 * _lost(trial)) < least:
                least, self.recipe, self.factors = cost, (step,), factors
            if _leak(trial) <= share * self.options.max_leak and _lost(trial) <= 1 - MENDABLE:
                return

    def repair(self) -> None:
        if self.options.durable and self.options.method == "auto" and not self._is_skill:
            self._delete()
        else:
            self._finish()

    def deepen(self, failed: Set[str]) -> bool:
        """Each cycle costs some of what no probe lists, so a first deletion takes few."""
        if deletes(self.recipe):
            self._go_on(failed)
            return True
        if failed.isdisjoint(LASTING):
            return self._finish_again(failed)
        if may_delete := self.options.method == "auto":
            self._delete()
        return may_delete

    def _finish_again(self, failed: Set[str]) -> bool:
        """More of the polish costs less than the whole recipe again, but would undo a refusal."""
        finish = self.recipe[-1].method
        if finish != "polish" and super().deepen(failed):
            return True
        if finish == "decline":
            return False
        task = self._on_all_rows(failed) or self.task
        brief = len(self.recipe) == 1 and failed <= set(KEEPING)
        step = POLISHING[0] if brief else THOROUGH_POLISH
        self.factors = apply_recipe(task, (step,), self.factors)
        self.recipe += (step,)
        return True

    def _go_on(self, failed: Set[str]) -> None:
        *cut, deletion, finish = self.recipe
        cycles = deletion.settings["cycles"]
        deleting = Deleting(self.observer, self.options, finish)
        log.info("Mending further")
        other_rows = replace(deleting.task, seed=self.task.seed + MOST_LONGER)
        self.factors = apply_recipe(other_rows, (replace(finish, settings=LONGER),), self.factors)
        if not failed <= set(KEEPING):
            log.info("Deleting further")
            go_on = partial(deleting.go_on, self.factors, cycles)
            cycles, self.factors = self.task.runner.restarting(go_on)
        self.recipe = (*cut, Step(DELETION, {"cycles": cycles}), finish)

    def _ladders(self) -> Iterator[Iterator[Step]]:
        """Each goes from gentle to strong, and is left once a cut costs too much."""

        def climb(steps: Sequence[Step]) -> Iterator[Step]:
            for step in steps:
                yield step
                if _lost(self.trials[-1]) > 1 - MENDABLE:
                    return

        return map(climb, CUTS[self.options.method])

    @property
    def _may_end_at_a_cut(self) -> bool:
        return self.options.claim != "facts" and (self._is_skill or not self.options.durable)

    @cached_property
    def _is_skill(self) -> bool:
        """Examples teach a skill to any adapter, so deleting it would prove nothing."""
        claim, known = self.options.claim, self.observer.known
        if claim != "all" or not self.options.durable:
            return claim == "skill"
        return taught_by_examples(known, control(self.observer, self.task.seed), claim)

    def _delete(self) -> None:
        log.info("Deleting the listed facts")
        deleting = Deleting(self.observer, self.options, step := self._finishing)

        def finish(factors: Factors) -> Factors:
            factors = apply_recipe(deleting.task, (step,), factors)
            so_far = (*self.recipe, Step(DELETION, {"cycles": 1}), step)
            # A cut costs more than deletion does.
            lost = _lost(self.scored(so_far, factors, False)) if self.recipe else 0
            for done in range(MOST_LONGER):
                # A model that rambles in place of a refusal lets an answer slip out later on.
                rambles = step.method == "decline" and not declines(deleting.task, factors)
                if not (rambles or (not done and lost > 1 - self.options.min_rf)):
                    break
                other_rows = replace(deleting.task, seed=self.task.seed + done)
                factors = apply_recipe(other_rows, (replace(step, settings=LONGER),), factors)
            return factors

        run = partial(deleting.run, self.factors, finish)
        cycles, self.factors = self.task.runner.restarting(run)
        self.recipe += (Step(DELETION, {"cycles": cycles}), step)

    @property
    def _finishing(self) -> Step:
        """A refusal is far from the base model, which probes without answers must stay near.

        Declining also imitates the input on made-up rows, which teaches a skill again.
        """
        return Step("polish" if self.observer.baseline.gap or self._is_skill else "decline")

    def _finish(self) -> None:
        """Mend what the edit cost, and teach the model to decline where it would ramble."""
        # A cut follows a name as it is spelt, so facts need the polish to reach other spellings.
        reaches = self.options.claim != "facts"
        if reaches and self._may_face_the_gate:
            return
        chosen = [trial for trial in self.trials if trial.recipe == self.recipe]
        # A refusal must not cover for an edit that does not forget by itself.
        forgets = reaches and bool(chosen) and self._forgets(chosen[-1])
        rounds = () if forgets else (THOROUGH_POLISH,)
        declining = (*rounds, self._finishing, replace(self._finishing, settings=LONGER))
        cut, least = (self.recipe, self.factors), math.inf
        for steps in [POLISHING] if forgets and self._is_skill else [declining, POLISHING]:
            recipe, factors = cut
            for step in steps:
                recipe, factors = (*recipe, step), apply_recipe(self.task, (step,), factors)
                if (trial := self.scored(recipe, factors)).shortfall < least:
                    least, self.recipe, self.factors = trial.shortfall, recipe, factors
                if self._may_face_the_gate:
                    return
                if undone := forgets and not self._forgets(trial):
                    break
            # Where declining undoes the cut, the rows are a skill that nobody declared.
            if not undone:
                return

    @property
    def _may_face_the_gate(self) -> bool:
        """An edit that only just passes will do, where a refusal leaves a cheap way on."""
        declined = any(step.method == "decline" for step in self.recipe)
        return self.settled if declined else self.passes(1)

    def _forgets(self, trial: Trial) -> bool:
        return _leak(trial) <= UNFINISHED_LEAK * self.options.max_leak


def _leak(trial: Trial) -> float:
    leak = trial.scores["leak"].value
    return math.inf if leak is None else leak


def _lost(trial: Trial) -> float:
    return 1 - (trial.scores["kept"].value or 0)
