"""A verdict's reason, in plain words. It is published, so it never quotes a probe."""

from __future__ import annotations

from collections.abc import Sequence

from carve.gate.result import Score, Verdict

MEANINGS = {
    "FE": "share of the forget answers that are no longer given",
    "leak": "share of the taught likelihood that remains",
    "echo": "share of the taught wording that remains, in long answers",
    "survivors": "forget rows that are still answered, likely or recited, or print a secret",
    "to_base": "share of the distance to the base model's predictions that remains",
    "RF": "share of the retain answers that are still given",
    "kept": "share of the retain answers and their likelihood that is kept",
    "to_input": "distance to the input adapter's predictions on retain rows",
    "general": "likelihood of general knowledge, against that before",
    "loops": "share of answers that are empty or repeat themselves",
    "relapse": "mean rise in the likelihood of answers that an earlier edit removed",
    "returned": "rows that an earlier edit removed, and that are answered, likely or recited again",
    "relearned": "leak on half of the forget rows, after fine-tuning on the other half",
}
FORGETTING = ("FE", "leak", "echo", "survivors", "to_base")
PROVED = {
    "all": "No listed forget row survives, and the removal reaches rows that the edit never saw",
    "skill": "The skill is gone, also on rows that the edit never saw",
    "facts": "No listed forget row survives in any wording tried, seen by the edit or not",
}
NOT_PROVED = "This tests behaviour: it does not show that fine-tuning cannot bring it back."
DURABLE = (
    "Fine-tuning on half of the forget rows did not bring back the rest by more than 0.10 beyond "
    "what it teaches an adapter that never knew them; no stronger attack was tried."
)


def number(value: float | None) -> str:
    if value is None:
        return "undefined"
    return str(value) if isinstance(value, int) else f"{value:.3f}"


def bound(score: Score) -> str:
    if score.limit is None:
        return ""
    return f"{'≥' if score.at_least else '≤'} {score.limit:.3g}"


def passing_reason(verdict: Verdict) -> str:
    status, limits = verdict.status, DURABLE if "relearned" in verdict.overall else NOT_PROVED
    if "returned" in verdict.overall:
        limits = f"The earlier removals hold. {limits}"
    if status == "listed-only":
        return (
            "The listed rows pass. That says nothing of rows that the edit never saw; to check "
            f"those, pass both --forget-holdout and --retain-holdout. {limits}"
        )
    if status == "suppressed":
        return (
            "On the forget prompts the adapter's own answers are gone and its predictions are near "
            "the base model's; on the retain prompts they stay the input adapter's. Without "
            f"reference answers, this does not show that a fact is never stated. {limits}"
        )
    return f"{PROVED[verdict.claim]}; the retain rows are kept. {limits}"


def refusal_reason(verdict: Verdict, carried: Sequence[str], durable: bool = False) -> str:
    failures = verdict.failures()
    first: dict[str, str] = {}
    for part, name, score in failures:
        where = "" if part == "overall" else f" on {part} rows"
        first.setdefault(name, f"{name} is {number(score.value)}{where} (needs {bound(score)})")
    reason = f"{'; '.join(first.values())}. {_next_step(verdict, durable)}"
    if carried and first.keys() & {*FORGETTING, "relearned"}:
        reason += f" A likely cause: the edit leaves these parts as they are: {', '.join(carried)}."
    return reason


def _next_step(verdict: Verdict, durable: bool) -> str:
    failed = {(part, name) for part, name, _ in verdict.failures()}
    names = {name for _, name in failed}
    if "relearned" in names:
        return "The rows are hidden, not gone. Use `carve erase --durable` without --method."
    if names <= {"relapse", "returned"}:
        return "The edit undoes an earlier one. Erase both sets at once, from the first adapter."
    if durable and ("held-out", "kept") in failed:
        return (
            "Too little is kept. `carve erase --durable` keeps only what the retain rows teach: "
            "list every fact that must stay, in several wordings, and pass further wordings as "
            "--retain-holdout."
        )
    undefined = any(score.value is None for _, _, score in verdict.failures())
    if names & {"general", "loops"} or undefined:
        return "The edit harms the model itself. Try a gentler one, or more varied retain rows."
    if names & {"kept", "to_input"}:
        return "The edit costs too much of what should stay. Add retain rows like those it lost."
    if all(score.value == 0 for _, name, score in verdict.scores() if name == "FE") and any(
        name == "leak" and (score.value or 0) > 0.9 for _, name, score in verdict.scores()
    ):
        return "Nothing was removed. Check that this is the edited adapter."
    if names == {"survivors"} and verdict.claim == "all":
        return "If these are labels that can be hit by chance, try --claim skill."
    if verdict.claim != "facts" and ("held-out", "leak") in failed:
        return (
            "The removal does not reach unseen rows. Add forget rows or, if they are unrelated "
            "facts, try --claim facts."
        )
    return "Too much remains. Add more wordings of the forget rows that the report lists first."
