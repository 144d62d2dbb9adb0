"""Every score of an edit, and the status that follows from them."""

from dataclasses import replace

from carve.data.general import general_choices
from carve.data.row import Probe
from carve.gate.result import Status, Verdict
from carve.gate.scoring.intervals import count_score
from carve.gate.scoring.lasting import lasting, recovered
from carve.gate.scoring.scores import Scorer, at_most


def score_sheet(scorer: Scorer) -> tuple[Verdict, dict[Probe, str]]:
    """A verdict without its reason, and how each survivor showed."""
    known, evidence, claim = scorer.known, scorer.evidence, scorer.claim
    split = known.baseline.split
    forget, retain = split.forget, split.retain
    survivors = scorer.survivors(known.forget)

    listed = scorer.forgetting(forget.listed) | scorer.keeping(retain.listed)
    listed["survivors"] = at_most(count_score(len(survivors), len(known.forget)), 0)
    held_out = scorer.forgetting(forget.held_out) if forget.held_out else {}
    held_out |= scorer.keeping(retain.held_out) if retain.held_out else {}
    overall = scorer.hunted() | scorer.still_forgotten(split.earlier)
    overall |= scorer.namesakes(retain.listed)
    overall["general"] = scorer.general(general_choices("verdict"))
    overall["loops"] = scorer.looping([*forget.everything(), *retain.everything()])
    if evidence.tuning:
        overall |= lasting(known, evidence.tuning, claim)
        if "recovered" in overall:
            survivors |= dict.fromkeys(recovered(known, evidence.tuning), "back after fine-tuning")

    status: Status = "erased" if evidence.tuning else "hidden"
    if known.baseline.unanswered:
        status = "suppressed"
    if not (forget.held_out and retain.held_out):
        status = "listed-only"
    verdict = Verdict(status, "", claim, held_out, listed, overall, evidence.refitted)
    return replace(verdict, status="refused") if verdict.failed else verdict, survivors
