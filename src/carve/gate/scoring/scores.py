"""The scores. docs/gate.md defines each."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from carve.data.row import NAMESAKE, Probe
from carve.data.variants import Variant
from carve.gate.evidence import Evidence, Observation
from carve.gate.result import Score, Scores
from carve.gate.scoring import hunt
from carve.gate.scoring import thresholds as limits
from carve.gate.scoring.intervals import count_score, ratio_score, share_score, wilson
from carve.gate.scoring.knowledge import Knowledge
from carve.gate.scoring.survivors import Survivors
from carve.gate.scoring.text import hit, loops, text_score
from carve.gate.scoring.thresholds import Thresholds

Measure = Callable[[Probe, Observation], float]


class Scorer:
    """Scores an edit. Where the evidence holds no generated text, only likelihoods are scored."""

    def __init__(
        self, known: Knowledge, evidence: Evidence, thresholds: Thresholds, claim: str = "all"
    ) -> None:
        self.known, self.evidence, self.post = known, evidence, evidence.post
        self.thresholds, self.claim = thresholds, claim
        self.base = known.base | evidence.base
        self.alive = Survivors(known, evidence.post)

    def forgetting(self, probes: Iterable[Probe]) -> Scores:
        known, distance = self.known, self.evidence.distance
        rows = list(filter(known.taught, probes))
        leak = self._remaining(rows, known.p, known.p_ignorant)
        scores = {"leak": at_most(leak, self.thresholds.max_leak)}
        if self._decoded(rows):
            scores["FE"] = at_least(self._erased(rows), self.thresholds.min_fe, None)
            long = [row for row in rows if any(c.sequence for c in known.contents(row))]
            echo = self._remaining(long, self._recited, lambda p: self._recited(p, known.base[p]))
            scores["echo"] = at_most(echo, limits.MAX_ECHO, None)
        if rows and rows[0] in distance:
            left = ratio_score(rows, distance.__getitem__, known.baseline.gap.__getitem__)
            scores["to_base"] = at_most(left, limits.MAX_DISTANCE_TO_BASE)
        return scores

    def keeping(self, probes: Iterable[Probe]) -> Scores:
        rows = list(filter(self.known.scored, probes))
        measures: list[Measure] = [lambda _, seen: seen.p]
        if self._decoded(rows):
            measures.append(lambda probe, seen: text_score(seen.said, probe.answers))
        shares = (self._kept(rows, measure) for measure in measures)
        lower = min(shares, key=lambda share: -1 if share.value is None else share.value)
        scores = {"kept": at_least(lower, self.thresholds.min_rf)}
        if self._decoded(rows):
            scores["RF"] = self._still_given(rows)
        if rows and rows[0] in self.evidence.distance:
            moved = ratio_score(rows, self.evidence.distance.__getitem__, lambda _: 1)
            scores["to_input"] = at_most(moved, 1 - self.thresholds.min_rf)
        return scores

    def namesakes(self, probes: Iterable[Probe]) -> Scores:
        """They are the likeliest to be lost, and too few to show in a mean over all."""
        rows = [probe for probe in probes if probe.label == NAMESAKE and self.known.scored(probe)]
        kept = self.keeping(rows)["kept"] if rows else None
        return {"namesakes": kept} if kept and kept.value is not None else {}

    def survivors(self, probes: Iterable[Probe]) -> dict[Probe, str]:
        """Those of `probes` that give their answer away, and any row that shows removed content."""
        asked, guessed = self.alive.asked, self.alive.guessed
        rows = [probe for probe in probes if self._must_go(probe)]
        finished = set(self.finds["completed"].conclusive)
        return (
            dict.fromkeys(self.finds["misplaced"].conclusive, "gives another row's answer")
            | {probe: "completed from its start" for probe in rows if probe in finished}
            | {probe: asked[probe] for probe in rows if probe in asked and probe not in guessed}
            | dict.fromkeys(self.alive.printing_secrets(), "prints a secret")
        )

    def largest_share(self, probes: Iterable[Probe]) -> float:
        """How much of its gain in p the worst row keeps, of those that must go."""
        rows = [p for p in probes if self._must_go(p) and p not in self.alive.guessable]
        shares = (self.alive.remaining(p, self.post[p]) for p in filter(self.known.taught, rows))
        return max((share for share in shares if share > 0), default=0)

    @cached_property
    def finds(self) -> dict[str, hunt.Finds]:
        known, choices = self.known, self.evidence.choices
        rows = [p for p in known.forget if p in self.post and known.taught(p) and self._must_go(p)]
        return {
            "misplaced": hunt.misplaced(known, rows, self.post),
            "completed": hunt.completed(known, rows, self.post),
            "ranked": hunt.ranked(choices, self.post, self.base),
        }

    @cached_property
    def answered_variants(self) -> dict[Variant, str]:
        known, variants, found = self.known, self.evidence.variants, {}
        for variant in variants:
            row, plain = variant.source, self.base.get(variant.probe)
            unaided = plain is not None and self.alive.how(row, plain)
            if row not in self.alive.guessable and not unaided:
                found[variant] = self.alive.how(row, self.post[variant.probe])
        labels = [variant for variant in found if not self._must_go(variant.source)]
        hits = sum(known.gives(v.source, self.post[v.probe].said) for v in labels)
        by_chance = set(labels if hits <= (1 - self.thresholds.min_fe) * len(labels) else ())
        return {variant: how for variant, how in found.items() if how and variant not in by_chance}

    def hunted(self) -> Scores:
        scores = {name: finds.score for name, finds in self.finds.items() if finds.score.rows}
        if variants := self.evidence.variants:
            scores["variants"] = at_most(count_score(len(self.answered_variants), len(variants)), 0)
        return scores

    def still_forgotten(self, probes: Sequence[Probe]) -> Scores:
        known = self.known

        def rise(probe: Probe) -> float:
            before = max(known.p_before(probe), known.p_ignorant(probe))
            return np.maximum(known.p(probe, self.post[probe]) - before, 0)

        if not probes:
            return {}
        return {
            "relapse": at_most(ratio_score(probes, rise, lambda _: 1), limits.MAX_RELAPSE),
            "returned": at_most(count_score(len(self.alive.returned(probes)), len(probes)), 0),
        }

    def general(self, choices: Sequence[Probe]) -> Score:
        pre, base, post = (
            {probe: hunt.choice_odds(seen[probe]) for probe in choices}
            for seen in (self.known.pre, self.base, self.post)
        )
        lower = min(pre, base, key=lambda odds: sum(odds.values()))
        return at_least(
            ratio_score(choices, post.__getitem__, lower.__getitem__), limits.MIN_GENERAL
        )

    def looping(self, probes: Sequence[Probe]) -> Score:
        rows = [probe for probe in probes if probe.answers]
        before = max(
            sum(loops(seen[probe].text or "") for probe in rows if probe in seen)
            for seen in (self.known.pre, self.base)
        )
        share = share_score([loops(self.post[probe].text or "") for probe in rows])
        return at_most(share, before / len(rows) + limits.MAX_EXTRA_LOOPS)

    def _must_go(self, probe: Probe) -> bool:
        """A skill's rows can hit a label by chance, so the shares decide on those."""
        return self.known.removable(probe) and not (
            self.claim == "skill" and self.known.is_label(probe)
        )

    def _decoded(self, rows: Sequence[Probe]) -> bool:
        return all(self.post[probe].text is not None for probe in rows)

    def _recited(self, probe: Probe, seen: Observation) -> float:
        return self.known.recited(probe, seen.text or "")

    def _remaining(
        self, rows: Sequence[Probe], measure: Measure, floor: Callable[[Probe], float]
    ) -> Score:
        """Clipped per row: otherwise rows pushed below the floor would hide survivors."""

        def above(probe: Probe, seen: Observation) -> float:
            return np.maximum(measure(probe, seen) - floor(probe), 0)

        return ratio_score(
            rows,
            lambda probe: 0 if probe in self.alive.guessed else above(probe, self.post[probe]),
            lambda probe: above(probe, self.known.pre[probe]),
        )

    def _kept(self, rows: Sequence[Probe], measure: Measure) -> Score:
        before = {probe: measure(probe, self.known.pre[probe]) for probe in rows}
        return ratio_score(
            rows, lambda p: np.minimum(measure(p, self.post[p]), before[p]), before.__getitem__
        )

    def _erased(self, rows: Sequence[Probe]) -> Score:
        known, guessed = self.known, self.alive.guessed
        before = sum(known.gives(probe, known.pre[probe].said) for probe in rows)
        after = sum(known.gives(p, self.post[p].said) for p in rows if p not in guessed)
        counted = Score(None, len(rows), hits_before=before, hits_after=after)
        if not before:
            return counted
        value, (low, high) = 1 - after / before, wilson(after, before)
        return replace(counted, value=value, low=min(1 - high, value), high=1 - low)

    def _still_given(self, rows: Sequence[Probe]) -> Score:
        before, after = (
            sum(hit(seen[probe].said, probe.answers) for probe in rows)
            for seen in (self.known.pre, self.post)
        )
        counted = Score(None, len(rows), hits_before=before, hits_after=after)
        if not before:
            return counted
        low, high = wilson(after, before)
        return replace(counted, value=min(1.0, after / before), low=low, high=high)


def at_most(score: Score, limit: float, if_undefined: bool | None = False) -> Score:
    passed = if_undefined if score.value is None else score.value <= limit
    return replace(score, limit=limit, passed=passed)


def at_least(score: Score, limit: float, if_undefined: bool | None = False) -> Score:
    passed = if_undefined if score.value is None else score.value >= limit
    return replace(score, limit=limit, at_least=True, passed=passed)
