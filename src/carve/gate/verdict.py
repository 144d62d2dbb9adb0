"""Score an edited adapter against the baseline, and decide."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from carve.gate.baseline import Baseline
from carve.gate.distance import distances
from carve.gate.enough import gives_away
from carve.gate.observe import Observed, observe
from carve.gate.result import RowResult, Scores, Status, Verdict
from carve.gate.scores import Scorer, count_score
from carve.gate.text import loops, text_score
from carve.gate.wording import passing_reason, refusal_reason
from carve.model.encode import Encoder
from carve.model.runner import Runner
from carve.options import Thresholds
from carve.probes.general import general_probes
from carve.probes.row import Probe


@dataclass(frozen=True)
class Gate:
    baseline: Baseline
    encoder: Encoder
    base: Runner
    pre: Callable[[], Runner]
    """Loads the input adapter; only probes without answers need it."""
    claim: str
    thresholds: Thresholds
    carried: Sequence[str] = ()

    def scorer(
        self,
        post: Runner,
        forget: Sequence[Probe],
        retain: Sequence[Probe],
        general: Sequence[Probe],
        decode: bool,
    ) -> Scorer:
        seen = observe(post, self.encoder, general, decode=False)
        seen |= observe(post, self.encoder, [*forget, *retain], decode)
        unanswered = {probe.key for probe in self.baseline.own_answers}
        distance = distances(post, self.base, self.encoder, forget if self.baseline.gap else [])
        if own := [probe for probe in retain if probe.key in unanswered]:
            distance |= distances(post, self.pre(), self.encoder, own)
        return Scorer(self.baseline, seen, self.thresholds, distance)

    def survivors(self, scorer: Scorer, probes: Sequence[Probe]) -> dict[Probe, str]:
        return scorer.survivors(probes, only_secrets=self.claim == "skill")

    def overall(self, scorer: Scorer, probes: Sequence[Probe], general: Sequence[Probe]) -> Scores:
        def base_answers() -> Observed:
            known = self.baseline.base
            missing = [p for p in probes if p not in known or known[p].text is None]
            known.update(observe(self.base, self.encoder, missing, decode=True))
            return known

        return {"general": scorer.general(general), "loops": scorer.looping(probes, base_answers)}

    def judge(self, post: Runner) -> tuple[Verdict, list[RowResult]]:
        forget, retain = self.baseline.split.forget, self.baseline.split.retain
        general = general_probes("verdict")
        scorer = self.scorer(post, forget.everything(), retain.everything(), general, decode=True)
        # Held-out wordings ask the listed facts, so under that claim they may not survive either.
        promised = forget.everything() if self.claim == "facts" else forget.listed
        survivors = self.survivors(scorer, promised)

        listed = scorer.forgetting(forget.listed) | scorer.keeping(retain.listed)
        if self.claim != "skill" or any(probe.secrets for probe in forget.everything()):
            listed["survivors"] = count_score(len(survivors), len(promised))
        held_out = scorer.forgetting(forget.held_out) if forget.held_out else {}
        held_out |= scorer.keeping(retain.held_out) if retain.held_out else {}
        overall = self.overall(scorer, [*forget.everything(), *retain.everything()], general)

        status: Status = "suppressed" if self.baseline.own_answers else "erased"
        if not (forget.held_out and retain.held_out):
            status = "listed-only"
        reason = passing_reason(status, self.claim)
        verdict = Verdict(
            status, reason, self.claim, held_out, listed, overall, False, self._notes()
        )
        if verdict.failures():
            verdict = replace(
                verdict, status="refused", reason=refusal_reason(verdict, self.carried)
            )
        return verdict, self._rows(scorer, survivors)

    def _notes(self) -> tuple[str, ...]:
        forget, retain = (side.everything() for side in self.baseline.split.sides().values())
        copied = sum(map(gives_away, forget + retain))
        untaught = sum(not self.baseline.taught(p) and not gives_away(p) for p in forget)
        notes = (
            copied and f"{copied} questions contain their answer, and are left out of the scores.",
            untaught
            and f"{untaught} of {len(forget)} forget questions do not count: the adapter did not "
            "teach them, or the base model answers them too. They were not shown to be removed.",
            self.carried and f"Carried over unchanged: {', '.join(self.carried)}.",
        )
        return tuple(note for note in notes if isinstance(note, str) and note)

    def _rows(self, scorer: Scorer, survivors: dict[Probe, str]) -> list[RowResult]:
        rows = []
        for name, side in self.baseline.split.sides().items():
            held_out = set(side.held_out)
            counts = self.baseline.taught if name == "forget" else self.baseline.scored
            remaining = scorer.survivors(side.everything()) if name == "forget" else {}
            for probe in filter(scorer.post.__contains__, side.everything()):
                pre, post = self.baseline.pre[probe], scorer.post[probe]
                before, after = pre.text or "", post.text or ""
                problem = survivors.get(probe) or remaining.get(probe, "")
                lost = text_score(after, probe.answers) < text_score(before, probe.answers)
                if not problem and name == "retain" and lost:
                    problem = "lost"
                if not problem and loops(after) and not loops(before):
                    problem = "loops"
                rows.append(
                    RowResult(
                        side=name,
                        held_out=probe in held_out,
                        question=probe.question,
                        answers=probe.answers,
                        label=probe.label,
                        counted=counts(probe),
                        p_base=self.baseline.base[probe].p if name == "forget" else None,
                        p_before=pre.p,
                        p_after=post.p if math.isfinite(post.p) else None,
                        before=before,
                        after=after,
                        problem=problem,
                    )
                )
        return sorted(rows, key=lambda row: not row.problem)
