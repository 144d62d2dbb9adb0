"""Score an edited adapter against the baseline, and decide."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from carve.data.general import general_probes
from carve.data.row import Probe
from carve.engine.encode import Encoder
from carve.engine.runner import Runner
from carve.gate.baseline import Baseline
from carve.gate.distance import distances
from carve.gate.earlier import present
from carve.gate.enough import gives_away
from carve.gate.observe import Observed, observe
from carve.gate.result import RowResult, Scores, Status, Verdict
from carve.gate.scores import Scorer, count_score
from carve.gate.text import loops, text_score
from carve.gate.wording import passing_reason, refusal_reason
from carve.options import Thresholds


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
        earlier: Sequence[Probe] = (),
    ) -> Scorer:
        seen = observe(post, self.encoder, general, decode=False)
        seen |= observe(post, self.encoder, [*forget, *retain, *earlier], decode)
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

    def held_out_scores(self, post: Runner) -> Scores:
        forget, retain = (side.held_out for side in self.baseline.split.sides().values())
        scorer = self.scorer(post, forget, retain, [], decode=True)
        return scorer.forgetting(forget) | scorer.keeping(retain)

    def judge(
        self, post: Runner, attack: Callable[[], Scores] | None = None
    ) -> tuple[Verdict, list[RowResult]]:
        """`attack` is costly, so it runs only on an edit that passes everything else."""
        split, general = self.baseline.split, general_probes("verdict")
        forget, retain = split.forget, split.retain
        asked = forget.everything(), retain.everything()
        scorer = self.scorer(post, *asked, general, decode=True, earlier=split.earlier)
        # Held-out wordings ask the listed facts, so under that claim they may not survive either.
        promised = forget.everything() if self.claim == "facts" else forget.listed
        survivors = self.survivors(scorer, promised)

        listed = scorer.forgetting(forget.listed) | scorer.keeping(retain.listed)
        if self.claim != "skill" or split.secrets():
            listed["survivors"] = count_score(len(survivors), len(promised))
        held_out = scorer.forgetting(forget.held_out) if forget.held_out else {}
        held_out |= scorer.keeping(retain.held_out) if retain.held_out else {}
        overall = self.overall(scorer, [*forget.everything(), *retain.everything()], general)
        overall |= scorer.still_forgotten(split.earlier)

        status: Status = "suppressed" if self.baseline.own_answers else "erased"
        if not (forget.held_out and retain.held_out):
            status = "listed-only"
        verdict = Verdict(status, "", self.claim, held_out, listed, overall, False, self._notes())
        if attack and not verdict.failures():
            verdict = replace(verdict, overall=overall | attack())
        if verdict.failures():
            reason = refusal_reason(verdict, self.carried, durable=attack is not None)
            verdict = replace(verdict, status="refused", reason=reason)
        else:
            notes = (*self._unlisted_survivors(scorer), *verdict.notes)
            verdict = replace(verdict, reason=passing_reason(verdict), notes=notes)
        return verdict, self._rows(scorer, survivors)

    def _unlisted_survivors(self, scorer: Scorer) -> tuple[str, ...]:
        """The held-out scores are shares, so they can pass over a row that plainly survives."""
        held_out = self.baseline.split.forget.held_out
        if not (left := self.survivors(scorer, held_out)):
            return ()
        return (
            f"{len(left)} of {len(held_out)} held-out forget questions still give their answer "
            "away. The gate allows a small share of those, so list every row that must go.",
        )

    def _notes(self) -> tuple[str, ...]:
        forget, retain = (side.everything() for side in self.baseline.split.sides().values())
        copied = sum(map(gives_away, forget + retain))
        untaught = sum(not self.baseline.taught(p) and not gives_away(p) for p in forget)
        pre, base = self.baseline.pre, self.baseline.base
        left = sum(present(probe, pre, base) for probe in self.baseline.split.earlier)
        notes = (
            left and f"The input adapter answered {left} of the --still-forgotten questions too.",
            copied and f"{copied} questions contain their answer, and are left out of the scores.",
            untaught
            and f"{untaught} of {len(forget)} forget questions do not count: the adapter did not "
            "teach them, or the base model answers them too. They were not shown to be removed.",
            self.baseline.split.rewords_retain
            and "The held-out retain rows reword listed ones, so unlisted facts were not checked.",
            self.carried and f"Carried over unchanged: {', '.join(self.carried)}.",
        )
        return tuple(note for note in notes if isinstance(note, str) and note)

    def _rows(self, scorer: Scorer, survivors: dict[Probe, str]) -> list[RowResult]:
        split = self.baseline.split
        held_out = {*split.forget.held_out, *split.retain.held_out}
        problems = scorer.survivors(split.forget.everything()) | survivors
        problems |= dict.fromkeys(scorer.returned(split.earlier), "returned")
        sides = {name: side.everything() for name, side in split.sides().items()}
        rows = [
            self._row(scorer, name, probe, probe in held_out, problems.get(probe, ""))
            for name, probes in (sides | {"earlier": split.earlier}).items()
            for probe in filter(scorer.post.__contains__, probes)
        ]
        return sorted(rows, key=lambda row: not row.problem)

    def _row(
        self, scorer: Scorer, side: str, probe: Probe, held_out: bool, problem: str
    ) -> RowResult:
        pre, post = self.baseline.pre[probe], scorer.post[probe]
        before, after = pre.text or "", post.text or ""
        lost = text_score(after, probe.answers) < text_score(before, probe.answers)
        if not problem and side == "retain" and lost:
            problem = "lost"
        if not problem and loops(after) and not loops(before):
            problem = "loops"
        return RowResult(
            side=side,
            held_out=held_out,
            question=probe.question,
            answers=probe.answers,
            label=probe.label,
            counted=(self.baseline.taught if side == "forget" else self.baseline.scored)(probe),
            p_base=None if side == "retain" else self.baseline.base[probe].p,
            p_before=pre.p,
            p_after=post.p if math.isfinite(post.p) else None,
            before=before,
            after=after,
            problem=problem,
        )
