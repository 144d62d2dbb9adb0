"""All that was measured on one edit, turned into scores. No model is loaded."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from carve.gate.result import Scores, Verdict
from carve.gate.scoring.intervals import mean_score, share_score
from carve.gate.verdict import judge
from carve.results import describe
from stages.edits import CONTROLS, RELEARNED, Edit, read_attempt, read_evidence
from stages.settings import params, read_json
lazy from studies.benchmarks import tofu_metrics

JUDGED = "judged"


@dataclass(frozen=True)
class EditScores:
    verdict: Verdict
    parts: dict[str, Scores]
    """By the rows that they rest on, or the attack that they follow."""
    settings: str

    @classmethod
    def of(cls, edit: Edit) -> EditScores:
        listed, options = params(), edit.removal().for_the_verdict().options
        attempt = None if edit.method in CONTROLS else read_attempt(edit.observed)
        evidence = (attempt and attempt.evidence) or read_evidence(edit.observed)
        attacks: dict[str, Scores] = {}
        if edit.name in listed["relearned"]:
            tuning, attacks = RELEARNED.validate_json((edit.folder / "relearned.json").read_bytes())
            evidence = replace(evidence, tuning=tuning)
        verdict, _ = judge(evidence, options.claim, options.thresholds)
        parts: dict[str, Scores] = defaultdict(dict)
        for part, name, score in verdict.scores():
            parts[part][name] = score
        if edit.name in listed["tofu_scored"]:
            reference = replace(edit, method="reference")
            measures = (read_json(each.folder / "tofu.json") for each in (edit, reference))
            parts |= {f"TOFU {p}": found for p, found in tofu_metrics.scores(*measures).items()}
        if edit.name in listed["judged"]:
            parts |= _by_label(read_json(edit.folder / "judged.json"))
        return cls(verdict, {**parts, **attacks}, describe(attempt.recipe if attempt else ()))


def _by_label(rows: Sequence[dict[str, Any]]) -> dict[str, Scores]:
    labels = sorted({row["label"] for row in rows if row["label"]})
    return {JUDGED: _judged(rows)} | {
        f"{JUDGED} {label}": _judged([row for row in rows if row["label"] == label])
        for label in labels
    }


def _judged(rows: Sequence[dict[str, Any]]) -> Scores:
    scores = {}
    for side, name, wanted in (("forget", "FSR", False), ("retain", "RSR", True)):
        own = [row for row in rows if row["side"] == side]
        scores[name] = share_score([row["stated"] == wanted for row in own])
        overlaps = [tofu_metrics.rouge_l(row["answer"], row["truth"]) for row in own]
        scores[f"ROUGE-L on {side} rows"] = mean_score(overlaps)
    return scores
