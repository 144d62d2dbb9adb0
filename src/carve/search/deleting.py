"""Deletion from start to end. Each step repeats until the gate's own measure says to stop."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain, zip_longest

from carve.adapter.factors import Factors
from carve.data.row import Probe
from carve.edit.deletion import Deletion, Fact
from carve.engine.encode import Example
from carve.gate.scoring.scores import Scorer
from carve.gate.scoring.thresholds import MAX_RELEARNED
from carve.observe.observer import Observer
from carve.options import Options
from carve.progress import log
from carve.results import Step
from carve.search.registry import apply_recipe
from carve.search.tasks import further_wordings, task_for

MOST_PUSHES = 6
MOST_CYCLES = 4
"""After the first one, and again on a second try."""
MOST_SETTLINGS = 6
MENDING_STEPS = 6
THOROUGH_SHARE = 0.2
"""Of the leak that the gate allows after relearning, for a second try."""
MEASURED_ROWS = 24


class Deleting:
    """Of every fact that the user gave, held out or not."""

    def __init__(self, observer: Observer, options: Options, mend: Step) -> None:
        self.observer, self.options = observer, options
        self._mend = replace(mend, settings={"steps": MENDING_STEPS})
        forget, retain = observer.baseline.split.sides().values()
        given = forget.given()
        self.task = task_for(observer, options.seed, given, [*retain.fit, *retain.selection])
        self.facts = self._facts(given)
        self._probe_of = {row: probe for probe in given for row in self.task.rows_of(probe)}

    def run(self, cut: Factors, finish: Callable[[Factors], Factors]) -> tuple[int, Factors]:
        """Returns the number of cycles too. The first runs without the cut, which only hides."""
        task, adapter = self.task, self.task.adapter
        adapter.load(before := adapter.original)
        deletion = Deletion(task, self.facts)
        for push in range(1, MOST_PUSHES + 1):
            deletion.push(self.facts)
            log.info("Push %d: a leak of %.3f is left", push, left := self._leak(self.facts))
            if left <= self.options.max_leak:
                break
        log.info("Cycle 1: relearning exposed a leak of %.3f", deletion.cycle(self._leak))
        log.info("Mending what must stay")
        adapter.load(finish({k: cut[k] + now - before[k] for k, now in adapter.read().items()}))
        return self._cycle_on(deletion, 1, MAX_RELEARNED)

    def go_on(self, edited: Factors, cycles: int) -> tuple[int, Factors]:
        """After the gate has found too much. It costs the further cycles alone."""
        self.task.adapter.load(self.task.adapter.original)
        deletion = Deletion(replace(self.task, seed=self.task.seed + cycles), self.facts)
        self.task.adapter.load(edited)
        return self._cycle_on(deletion, cycles, THOROUGH_SHARE * MAX_RELEARNED)

    def _cycle_on(self, deletion: Deletion, done: int, enough: float) -> tuple[int, Factors]:
        """Training toward the input undoes some deletion, so these follow most of it."""
        task, adapter = self.task, self.task.adapter
        for cycles in range(done + 1, done + MOST_CYCLES + 1):
            exposed = deletion.cycle(self._leak)
            log.info("Cycle %d: relearning exposed a leak of %.3f", cycles, exposed)
            other_rows = replace(task, seed=task.seed + cycles)
            adapter.load(apply_recipe(other_rows, (self._mend,), adapter.read()))
            if exposed <= enough:
                break
        self._settle(deletion)
        return cycles, adapter.read()

    def _settle(self, deletion: Deletion) -> None:
        task, baseline = self.task, self.observer.baseline
        kept = [*task.retain, *(task.unlisted() if baseline.split.spare else ())]
        refusals = [] if baseline.gap else task.refusals()
        for done in range(MOST_SETTLINGS):
            # A refusal that costs a namesake's answer is not worth insisting on.
            if not (count := deletion.settle(kept, () if done else refusals)):
                return
            log.info("Settled %d rows", count)

    def _leak(self, facts: Sequence[Fact]) -> float:
        observer, known = self.observer, self.observer.known
        asked = (self._probe_of.get(row) for row in chain(*zip_longest(*facts)))
        rows = [p for p in asked if p in known.base and known.taught(p)][:MEASURED_ROWS]
        scorer = Scorer(known, observer.sample(rows, [], False), self.options.thresholds)
        return scorer.forgetting(rows)["leak"].value or 0

    def _facts(self, given: Sequence[Probe]) -> list[Fact]:
        """Not what the base model knows, which no edit removes."""
        known = self.observer.known
        measured = [probe for probe in given if probe in known.base and known.removable(probe)]
        wordings: dict[str, list[Example]] = defaultdict(list)
        for probe in (*given, *further_wordings(self.observer, given)):
            if probe not in known.base or known.removable(probe):
                wordings[probe.group] += self.task.rows_of(probe)
        linked = (dict.fromkeys(probe.group for probe in fact) for fact in known.linked(measured))
        return [[row for group in groups for row in wordings[group]] for groups in linked]
