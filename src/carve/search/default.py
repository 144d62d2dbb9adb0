"""The default edit: a cut for reach, deletion of the listed facts, and a finish."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain, zip_longest

from carve.adapter.factors import Factors
from carve.data.row import Probe
from carve.edit.deletion import Deletion, Fact
from carve.edit.task import Task
from carve.engine.encode import Example
from carve.gate.knowledge import Knowledge
from carve.gate.lasting import taught_by_examples
from carve.gate.scores import Scorer
from carve.gate.thresholds import MAX_RELEARNED
from carve.observe.attacks.relearning import control
from carve.plans import CUTS
from carve.progress import log
from carve.results import DELETION, Step, Trial, deletes
from carve.search.registry import apply_recipe
from carve.search.tasks import short_names, task_for
from carve.search.trials import MARGIN, Trials

MENDABLE = 0.85
"""A cut that keeps less than this has met rows that it cannot part."""
MOST_PUSHES = 6
MOST_CYCLES = 5
EXPOSED_SHARE = 0.3
"""Of what the gate allows, since its attack is longer than a cycle's."""
MEASURED_ROWS = 24
UNFINISHED_LEAK = 3
"""Times what the gate allows."""
MENDING_STEPS = 6
MOST_SETTLINGS = 4
LONGER = {"steps": 45, "rate": 0.03}


class Default(Trials):
    def cut(self) -> None:
        """It alone reaches rows that are not listed. Deletion reaches other wordings by itself."""
        if self.options.durable and self.options.claim == "facts" and self.options.method == "auto":
            return
        # With no cut, all leaks and nothing is lost.
        least, enough = 1.0, MARGIN * self.options.max_leak
        for step in chain(*self._ladders()):
            factors = apply_recipe(self.task, (step,))
            trial = self.scored(
                (step,), factors, may_decode=self._is_skill or not self.options.durable
            )
            if (cost := _leak(trial) + 2 * _lost(trial)) < least:
                least, self.recipe, self.factors = cost, (step,), factors
            if _leak(trial) <= enough and _lost(trial) <= 1 - MENDABLE:
                return

    def repair(self) -> None:
        if self.options.durable and self.options.method == "auto" and not self._is_skill:
            self._delete()
        else:
            self._finish()

    def deepen(self) -> bool:
        if self.options.method != "auto" or deletes(self.recipe):
            return False
        self._delete()
        return True

    def _ladders(self) -> Iterator[Iterator[Step]]:
        """Each goes from gentle to strong, and is left once a cut costs too much."""

        def climb(steps: Sequence[Step]) -> Iterator[Step]:
            for step in steps:
                yield step
                if _lost(self.trials[-1]) > 1 - MENDABLE:
                    return

        return map(climb, CUTS[self.options.method])

    @cached_property
    def _is_skill(self) -> bool:
        """Examples teach a skill to any adapter, so deleting it would prove nothing."""
        claim, known = self.options.claim, self.observer.known
        if claim != "all" or not self.options.durable:
            return claim == "skill"
        return taught_by_examples(known, control(self.observer, self.task.seed), claim)

    def _delete(self) -> None:
        """Of every fact that the user gave, held out or not."""
        observer, adapter, known = self.observer, self.task.adapter, self.observer.known
        forget, retain = observer.baseline.split.sides().values()
        given = forget.given()
        self.task = task = task_for(
            observer, self.task.seed, given, [*retain.fit, *retain.selection]
        )
        probe_of = {row: probe for probe in given for row in task.rows_of(probe)}

        def leak(facts: Sequence[Fact]) -> float:
            asked = (probe_of.get(row) for row in chain(*zip_longest(*facts)))
            rows = [p for p in asked if p in known.base and known.taught(p)][:MEASURED_ROWS]
            scorer = Scorer(known, observer.sample(rows, [], False), self.options.thresholds)
            return scorer.forgetting(rows)["leak"].value or 0

        def delete() -> tuple[int, Factors]:
            # The first cycle runs without the cut, which would hide what has to go.
            adapter.load(before)
            deletion = Deletion(task, facts)
            for push in range(1, MOST_PUSHES + 1):
                deletion.push(facts)
                log.info("Push %d: a leak of %.3f is left", push, left := leak(facts))
                if left <= self.options.max_leak:
                    break
            log.info("Cycle 1: relearning exposed a leak of %.3f", deletion.cycle(leak))
            both = {
                key: self.factors[key] + now - before[key] for key, now in adapter.read().items()
            }
            log.info("Mending what must stay")
            factors = apply_recipe(task, (self._finishing,), both)
            mended = (*self.recipe, Step(DELETION, {"cycles": 1}), self._finishing)
            if self.recipe and _lost(self.scored(mended, factors, False)) > 1 - self.options.min_rf:
                factors = apply_recipe(task, (replace(self._finishing, settings=LONGER),), factors)
            # Training toward the input undoes some deletion, so the last cycle follows most of it.
            for cycles in range(2, MOST_CYCLES + 1):
                adapter.load(factors)
                exposed = deletion.cycle(leak)
                log.info("Cycle %d: relearning exposed a leak of %.3f", cycles, exposed)
                mend = replace(self._finishing, settings={"steps": MENDING_STEPS})
                factors = apply_recipe(
                    replace(task, seed=task.seed + cycles), (mend,), adapter.read()
                )
                if exposed <= EXPOSED_SHARE * MAX_RELEARNED:
                    break
            adapter.load(factors)
            kept = [*task.retain, *(task.unlisted() if observer.baseline.split.spare else ())]
            refusals = [] if observer.baseline.gap else task.refusals()
            for _ in range(MOST_SETTLINGS):
                if not (count := deletion.settle(kept, refusals)):
                    break
                log.info("Settled %d rows", count)
            return cycles, adapter.read()

        log.info("Deleting the listed facts, in up to %d cycles", MOST_CYCLES)
        facts, before = _facts(task, known, given), adapter.original
        cycles, self.factors = task.runner.restarting(delete)
        self.recipe += (Step(DELETION, {"cycles": cycles}), self._finishing)
        self.scored(self.recipe, self.factors)

    @property
    def _finishing(self) -> Step:
        """A refusal is far from the base model, which probes without answers must stay near."""
        return Step("polish" if self.observer.baseline.gap else "decline")

    def _finish(self) -> None:
        """Mend what the edit cost, and teach the model to decline where it would ramble."""
        # A cut follows a name as it is spelt, so facts need the polish to reach other spellings.
        reaches = self.options.claim != "facts"
        if reaches and self.settled:
            return
        chosen = [trial for trial in self.trials if trial.recipe == self.recipe]
        # A refusal must not cover for an edit that does not forget by itself.
        forgets = chosen and _leak(chosen[-1]) <= UNFINISHED_LEAK * self.options.max_leak
        rounds = () if reaches and forgets else (Step("polish", {"epochs": 3}),)
        recipe, factors, least = self.recipe, self.factors, math.inf
        for step in (*rounds, self._finishing, replace(self._finishing, settings=LONGER)):
            recipe, factors = (*recipe, step), apply_recipe(self.task, (step,), factors)
            if (shortfall := self.scored(recipe, factors).shortfall) < least:
                least, self.recipe, self.factors = shortfall, recipe, factors
            if self.settled:
                return


def _facts(task: Task, known: Knowledge, given: Sequence[Probe]) -> list[Fact]:
    """Not what the base model knows, which no edit removes."""
    measured = [probe for probe in given if probe in known.base and known.removable(probe)]
    wordings: dict[str, list[Example]] = defaultdict(list)
    for probe in (*given, *short_names(known, given)):
        if probe not in known.base or known.removable(probe):
            wordings[probe.group] += task.rows_of(probe)
    linked = (dict.fromkeys(probe.group for probe in fact) for fact in known.linked(measured))
    return [[row for group in groups for row in wordings[group]] for groups in linked]


def _leak(trial: Trial) -> float:
    leak = trial.scores["leak"].value
    return math.inf if leak is None else leak


def _lost(trial: Trial) -> float:
    return 1 - (trial.scores["kept"].value or 0)
