"""The verdict, as a pure function of the evidence."""

from dataclasses import replace

from carve.data.split import Coverage
from carve.gate.evidence import Evidence
from carve.gate.reasons import passing_reason, refusal_reason
from carve.gate.result import RowResult, Verdict
from carve.gate.rows import row_results
from carve.gate.scoring.enough import gives_away
from carve.gate.scoring.knowledge import Knowledge
from carve.gate.scoring.possible import earlier_answered, require_a_verdict_is_possible
from carve.gate.scoring.scores import Scorer
from carve.gate.scoring.sheet import score_sheet
from carve.gate.scoring.thresholds import Thresholds


def judge(
    evidence: Evidence, claim: str = "all", thresholds: Thresholds | None = None
) -> tuple[Verdict, list[RowResult]]:
    """Raises Refused where no edit could get a verdict."""
    known = Knowledge(evidence.baseline)
    require_a_verdict_is_possible(known)
    scorer, split = Scorer(known, evidence, thresholds or Thresholds(), claim), known.baseline.split
    verdict, survivors = score_sheet(scorer)
    verdict = replace(verdict, notes=_notes(scorer))
    rows = row_results(scorer, survivors)
    whole_file = split.training_file is not None
    if not verdict.passed:
        labels_alone = all(
            p in known.forget and known.is_label(p) and not p.secrets for p in survivors
        )
        reason = refusal_reason(
            verdict, evidence.carried, labels_alone and not split.secrets(), whole_file
        )
        return replace(verdict, reason=reason), rows
    lost = sum(row.problem == "lost" for row in rows)
    return replace(verdict, reason=passing_reason(verdict, lost, whole_file)), rows


def _notes(scorer: Scorer) -> tuple[str, ...]:
    known, evidence = scorer.known, scorer.evidence
    forget, retain = (side.everything() for side in known.baseline.split.sides().values())
    copied = sum(map(gives_away, forget + retain))
    untaught = sum(not known.taught(p) and not gives_away(p) for p in forget)
    left, guessed = earlier_answered(known), len(scorer.alive.guessed)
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
