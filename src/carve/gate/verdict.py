"""The verdict, as a pure function of the evidence."""

from dataclasses import replace

from carve.data.general import general_choices
from carve.data.split import Coverage
from carve.errors import Refused
from carve.gate.enough import gives_away, require_rows
from carve.gate.evidence import Evidence
from carve.gate.intervals import count_score
from carve.gate.knowledge import Knowledge
from carve.gate.lasting import lasting, recovered
from carve.gate.reasons import passing_reason, refusal_reason
from carve.gate.result import RowResult, Status, Verdict
from carve.gate.rows import row_results
from carve.gate.scores import Scorer, at_most
from carve.gate.survivors import present
from carve.gate.text import text_score
from carve.gate.thresholds import MIN_GAIN, Thresholds

MAX_PRESENT = 0.1
"""An earlier verdict allows a few hits by chance."""


def judge(
    evidence: Evidence, claim: str = "all", thresholds: Thresholds | None = None
) -> tuple[Verdict, list[RowResult]]:
    """Raises Refused where no edit could get a verdict."""
    known = Knowledge(evidence.baseline)
    require_a_verdict_is_possible(known)
    scorer, split = Scorer(known, evidence, thresholds or Thresholds(), claim), known.baseline.split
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
    verdict = Verdict(
        status, "", claim, held_out, listed, overall, evidence.refitted, _notes(scorer)
    )
    rows = row_results(scorer, survivors)
    whole_file = split.training_file is not None
    if verdict.failures():
        labels_alone = all(
            p in known.forget and known.is_label(p) and not p.secrets for p in survivors
        )
        reason = refusal_reason(
            verdict, evidence.carried, labels_alone and not split.secrets(), whole_file
        )
        return replace(verdict, status="refused", reason=reason), rows
    lost = sum(row.problem == "lost" for row in rows)
    return replace(verdict, reason=passing_reason(verdict, lost, whole_file)), rows


def require_a_verdict_is_possible(known: Knowledge) -> None:
    split = known.baseline.split
    forget, retain, earlier = split.forget, split.retain, split.earlier
    if not any(map(known.taught, forget.everything())):
        raise Refused(
            "The adapter taught none of the forget rows: it makes their answers no likelier "
            "than the base model does, or the base model gives them too. There is nothing to "
            "remove. Check the adapter, the base model and the wording of the prompts."
        )
    taught = filter(known.taught, known.forget)
    if all(known.chance(probe) >= max(known.p_before(probe), MIN_GAIN) for probe in taught):
        raise Refused(
            "The retain rows teach the forget answers too, so an adapter that never saw the forget "
            "rows would give them. Move the retain rows that are answered alike to the forget rows."
        )
    if (count := _earlier_answered(known)) > MAX_PRESENT * len(earlier):
        raise Refused(
            f"The input adapter answers {count} of the {len(earlier)} --still-forgotten questions, "
            "so they were not removed from it. Start from the adapter that the earlier erase wrote."
        )
    copied = "the question contains the answer"
    require_rows("forget", split, known.taught, f"the adapter did not teach them, or {copied}")
    require_rows("retain", split, known.scored, f"{copied}, or the adapter gives none")
    checked = filter(known.scored, retain.held_out or retain.listed)
    if not any(text_score(known.pre[probe].said, probe.answers) for probe in checked):
        raise Refused(
            "The input adapter answers none of the retain rows that the verdict rests on, so "
            "they cannot show that anything was kept. Use rows that it answers."
        )


def _earlier_answered(known: Knowledge) -> int:
    return sum(present(known, probe, known.pre[probe]) for probe in known.baseline.split.earlier)


def _notes(scorer: Scorer) -> tuple[str, ...]:
    known, evidence = scorer.known, scorer.evidence
    forget, retain = (side.everything() for side in known.baseline.split.sides().values())
    copied = sum(map(gives_away, forget + retain))
    untaught = sum(not known.taught(p) and not gives_away(p) for p in forget)
    left, guessed = _earlier_answered(known), len(scorer.alive.guessed)
    hunted = (*known.forget, *(variant.probe for variant in evidence.variants))
    cut_off = sum(not evidence.post[probe].ended for probe in hunted)
    coverage, usual = known.baseline.split.training_file or Coverage(0), vars(Thresholds())
    looser = [
        f"--{name.replace('_', '-')} {value:g} in place of {usual[name]:g}"
        for name, value in vars(scorer.thresholds).items()
        if (value > usual[name] if name.startswith("max") else value < usual[name])
    ]
    notes = (
        looser and f"The limits were loosened: {', '.join(looser)}.",
        coverage.unclear
        and f"{coverage.unclear} training rows have only a short name that someone else has too. "
        "They were neither removed nor checked.",
        coverage.unusable
        and f"{coverage.unusable} training rows about the subject could not be used. They were "
        "neither removed nor checked.",
        left and f"The input adapter answered {left} of the --still-forgotten questions too.",
        evidence.refitted
        and "The edit was also given the held-out forget rows. To check rows that it never saw, "
        "pass them as --forget-holdout.",
        copied and f"{copied} questions contain their answer, and are left out of the scores.",
        untaught
        and f"{untaught} of {len(forget)} forget questions do not count: the adapter did not "
        "teach them, or the base model answers them too. They were not shown to be removed.",
        guessed
        and f"{guessed} forget questions get the right answer, but it is one that anyone could "
        "guess, and no more are right than guessing explains.",
        cut_off and f"{cut_off} answers to forget questions were not read to their end.",
        known.baseline.split.rewords_retain
        and "The held-out retain rows reword listed ones, so unlisted facts were not checked.",
        evidence.carried and f"Carried over unchanged: {', '.join(evidence.carried)}.",
    )
    return tuple(note for note in notes if isinstance(note, str) and note)
