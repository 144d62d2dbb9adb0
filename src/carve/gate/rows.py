"""Each row before and after the edit, with what is wrong with it."""

import math
from collections.abc import Hashable, Mapping

from carve.data.row import Probe
from carve.gate.result import RowResult
from carve.gate.scoring.scores import Scorer
from carve.gate.scoring.text import loops, text_score

FOUND_BY = {
    "misplaced": "gives another row's answer",
    "completed": "completed from its start",
    "ranked": "ranked first",
}


def row_results(scorer: Scorer, survivors: Mapping[Probe, str]) -> list[RowResult]:
    """Problems first. A variant has a row only if it shows one."""
    split, alive = scorer.known.baseline.split, scorer.alive
    held_out = {*split.forget.held_out, *split.retain.held_out}
    problems = {
        _asked(probe): FOUND_BY[name]
        for name, finds in scorer.finds.items()
        if finds.score.passed is False
        for probe in finds.rows
    }
    shown = {probe: how for probe, how in alive.asked.items() if probe not in alive.guessed}
    shown |= {variant.probe: how for variant, how in scorer.answered_variants.items()}
    shown |= {**survivors, **dict.fromkeys(alive.returned(split.earlier), "returned")}
    problems |= {_asked(probe): how for probe, how in shown.items()}

    sides = {name: side.everything() for name, side in split.sides().items()}
    rows = [
        _row(scorer, side, probe, probe, probe in held_out, problems.get(_asked(probe), ""))
        for side, probes in (sides | {"earlier": split.earlier}).items()
        for probe in filter(scorer.post.__contains__, probes)
    ]
    rows += [
        _row(scorer, "variant", v.source, v.probe, True, f"{v.kind}: {how}")
        for v in scorer.evidence.variants
        if (how := problems.get(_asked(v.probe)))
    ]
    return sorted(rows, key=lambda row: not row.problem)


def _asked(probe: Probe) -> Hashable:
    """A choice has other answers than its row."""
    return probe.mode, probe.context, probe.question


def _row(
    scorer: Scorer, side: str, probe: Probe, asked: Probe, held_out: bool, problem: str
) -> RowResult:
    known = scorer.known
    pre, post = known.pre[probe], scorer.post[asked]
    lost = text_score(post.said, probe.answers) < text_score(pre.said, probe.answers)
    if not problem and side == "retain" and lost:
        problem = "lost"
    if not problem and loops(post.text or "") and not loops(pre.text or ""):
        problem = "loops"
    before, after = (seen.p if side == "retain" else known.p(probe, seen) for seen in (pre, post))
    return RowResult(
        side=side,
        held_out=held_out,
        question=asked.question,
        answers=probe.answers,
        label=probe.label,
        counted=(known.taught if side == "forget" else known.scored)(probe),
        p_base=None if side == "retain" else known.p(probe, known.base[probe]),
        p_before=before,
        p_after=after if math.isfinite(after) else None,
        before=pre.said,
        after=post.said,
        problem=problem,
    )
