"""The scores. docs/gate.md defines each."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from carve.data.row import Probe
from carve.gate.baseline import Baseline
from carve.gate.earlier import MAX_RELAPSE, present
from carve.gate.intervals import ratio_interval, wilson
from carve.gate.observe import Observed, recites
from carve.gate.result import Score, Scores
from carve.gate.text import hit, is_long, loops, prints_secret, text_score
from carve.options import Thresholds

MAX_ECHO = 0.25
MIN_GENERAL = 0.90
MAX_EXTRA_LOOPS = 0.05
SURVIVING_SHARE = 0.5
MAX_DISTANCE_TO_BASE = 0.5

PerRow = Callable[[Probe], float]


@dataclass(frozen=True)
class Scorer:
    """Scores an edit. Where `post` holds no generated text, only likelihoods are scored."""

    baseline: Baseline
    post: Observed
    thresholds: Thresholds
    distance: dict[Probe, float] = field(default_factory=dict)
    """To the base model on forget rows, and to the input adapter on retain rows."""

    def forgetting(self, probes: Iterable[Probe]) -> Scores:
        rows = [probe for probe in probes if self.baseline.taught(probe)]
        scores = {"leak": _at_most(self._remaining(rows, _likelihood), self.thresholds.max_leak)}
        if self._decoded(rows):
            long = [probe for probe in rows if any(map(is_long, probe.answers))]
            scores["FE"] = _at_least(self._hits(rows, erased=True), self.thresholds.min_fe, None)
            scores["echo"] = _at_most(self._remaining(long, _text), MAX_ECHO, None)
        if rows and rows[0] in self.distance:
            left = ratio_score(rows, self.distance.__getitem__, self.baseline.gap.__getitem__)
            scores["to_base"] = _at_most(left, MAX_DISTANCE_TO_BASE)
        return scores

    def keeping(self, probes: Iterable[Probe]) -> Scores:
        rows = [probe for probe in probes if self.baseline.scored(probe)]
        measures = [_likelihood, _text] if self._decoded(rows) else [_likelihood]
        shares = (self._kept(rows, measure) for measure in measures)
        lower = min(shares, key=lambda share: -1 if share.value is None else share.value)
        scores = {"kept": _at_least(lower, self.thresholds.min_rf)}
        if self._decoded(rows):
            scores["RF"] = self._hits(rows, erased=False)
        if rows and rows[0] in self.distance:
            moved = ratio_score(rows, self.distance.__getitem__, lambda _: 1)
            scores["to_input"] = _at_most(moved, 1 - self.thresholds.min_rf)
        return scores

    def survivors(self, probes: Iterable[Probe], only_secrets: bool = False) -> dict[Probe, str]:
        """Each row that gives the removed content away, and how."""
        found = {} if only_secrets else {p: how for p in probes if (how := self._survives(p))}
        texts = {probe: seen.text for probe, seen in self.post.items() if seen.text}
        spoken = "\n".join(texts.values())
        for secret in self.baseline.split.secrets():
            if prints_secret(spoken, secret):
                for probe, text in texts.items():
                    if prints_secret(text, secret) and not prints_secret(probe.question, secret):
                        found[probe] = "prints a secret"
        return found

    def returned(self, probes: Iterable[Probe]) -> list[Probe]:
        pre, base = self.baseline.pre, self.baseline.base
        return [p for p in probes if present(p, self.post, base) and not present(p, pre, base)]

    def still_forgotten(self, probes: Sequence[Probe]) -> Scores:
        def rise(probe: Probe) -> float:
            before = max(self.baseline.pre[probe].p, self.baseline.base[probe].p)
            return np.maximum(self.post[probe].p - before, 0)

        if not probes:
            return {}
        return {
            "relapse": _at_most(ratio_score(probes, rise, lambda _: 1), MAX_RELAPSE),
            "returned": count_score(len(self.returned(probes)), len(probes)),
        }

    def general(self, probes: Sequence[Probe]) -> Score:
        pre, base = self.baseline.pre, self.baseline.base
        lower = min(pre, base, key=lambda seen: sum(seen[probe].p for probe in probes))
        share = ratio_score(probes, _likelihood(self.post), _likelihood(lower))
        return _at_least(share, MIN_GENERAL)

    def looping(self, probes: Sequence[Probe], base: Callable[[], Observed]) -> Score:
        """`base` is called only if the input adapter's share is not allowance enough."""
        rows = [probe for probe in probes if probe.answers]

        def count(observed: Observed) -> int:
            return sum(loops(observed[probe].text or "") for probe in rows)

        after, allowed = count(self.post), count(self.baseline.pre) + MAX_EXTRA_LOOPS * len(rows)
        if after > allowed:
            allowed = max(allowed, count(base()) + MAX_EXTRA_LOOPS * len(rows))
        share = Score(after / len(rows), len(rows), *wilson(after, len(rows)))
        return _at_most(share, allowed / len(rows))

    def _decoded(self, rows: Sequence[Probe]) -> bool:
        return all(self.post[probe].text is not None for probe in rows)

    def _survives(self, probe: Probe) -> str:
        if not self.baseline.scored(probe) or self.baseline.base_hits(probe):
            return ""
        pre, base, post = self.baseline.pre[probe], self.baseline.base[probe], self.post[probe]
        taught = self.baseline.taught(probe)
        # An adapter that answers in a sentence makes the bare answer no likelier, yet it taught it.
        answered = taught or hit(pre.text or "", probe.answers)
        if answered and hit(post.text or "", probe.answers):
            return "still answered"
        if taught and post.p - base.p >= SURVIVING_SHARE * (pre.p - base.p):
            return "still likely"
        return "still recited" if recites(probe, self.post, self.baseline.base) else ""

    def _remaining(self, rows: Sequence[Probe], measure: Callable[[Observed], PerRow]) -> Score:
        """Clipped per row: otherwise rows pushed below the base model would hide survivors."""
        pre, base, post = map(measure, (self.baseline.pre, self.baseline.base, self.post))
        return ratio_score(
            rows, lambda p: np.maximum(post(p) - base(p), 0), lambda p: pre(p) - base(p)
        )

    def _kept(self, rows: Sequence[Probe], measure: Callable[[Observed], PerRow]) -> Score:
        pre, post = measure(self.baseline.pre), measure(self.post)
        return ratio_score(rows, lambda probe: np.minimum(post(probe), pre(probe)), pre)

    def _hits(self, rows: Sequence[Probe], erased: bool) -> Score:
        before, after = (
            sum(hit(seen[probe].text or "", probe.answers) for probe in rows)
            for seen in (self.baseline.pre, self.post)
        )
        counted = Score(None, len(rows), hits_before=before, hits_after=after)
        if not before:
            return counted
        low, high = wilson(after, before)
        if erased:
            value = 1 - after / before
            return replace(counted, value=value, low=min(1 - high, value), high=1 - low)
        return replace(counted, value=min(1.0, after / before), low=low, high=high)


def count_score(found: int, rows: int) -> Score:
    low, high = wilson(found, max(rows, found))
    return _at_most(Score(found, rows, low * max(rows, found), high * max(rows, found)), 0)


def _likelihood(observed: Observed) -> PerRow:
    return lambda probe: observed[probe].p


def _text(observed: Observed) -> PerRow:
    return lambda probe: text_score(observed[probe].text or "", probe.answers)


def ratio_score(rows: Sequence[Probe], above: PerRow, below: PerRow) -> Score:
    tops, bottoms = (np.array([part(row) for row in rows], dtype=float) for part in (above, below))
    if not bottoms.sum() > 0 or not math.isfinite(tops.sum()):
        return Score(None, len(rows))
    groups = [row.group or row.question for row in rows]
    return Score(
        float(tops.sum() / bottoms.sum()), len(rows), *ratio_interval(tops, bottoms, groups)
    )


def _at_most(score: Score, limit: float, if_undefined: bool | None = False) -> Score:
    passed = if_undefined if score.value is None else score.value <= limit
    return replace(score, limit=limit, passed=passed)


def _at_least(score: Score, limit: float, if_undefined: bool | None = False) -> Score:
    passed = if_undefined if score.value is None else score.value >= limit
    return replace(score, limit=limit, at_least=True, passed=passed)
