"""A verdict's reason, in plain words. It is published, so it never quotes a probe."""

from collections.abc import Sequence

from carve.gate.result import FORGETTING, HUNTS, LASTING, Score, Verdict, number

SPELT_OUT = {"FE": "FE, the share of answers gone,"}
PROVED = {
    "all": "No forget row survives, and the removal reaches rows that the edit never saw",
    "skill": "The skill is gone, also on rows that the edit never saw",
    "facts": "No forget row survives in any wording tried, seen by the edit or not",
}
NOT_PROVED = "Fine-tuning was not tried, and may bring it back. Do not share these weights."
DURABLE = "Fine-tuning on part of the removed facts did not bring back the rest."
UNLISTED = "Without the training file, facts that you did not list can only be hidden."
SKILL = "Examples teach this skill to any adapter; fine-tuning without them did not bring it back."


def value_of(score: Score) -> str:
    """With as many digits as it takes to show on which side of its limit it lies."""
    value, limit = score.value, score.limit
    if value is None or isinstance(value, int) or limit is None or score.passed is not False:
        return number(value)
    digits = next((n for n in range(3, 12) if round(value, n) != round(limit, n)), 12)
    return f"{value:.{digits}f}"


def bound(score: Score) -> str:
    if score.limit is None:
        return ""
    return f"{'≥' if score.at_least else '≤'} {score.limit:.3g}"


def passing_reason(verdict: Verdict, lost: int, whole_file: bool) -> str:
    """`lost` counts retain answers, and `whole_file` says that the training file was given."""
    status, limits = verdict.status, NOT_PROVED
    if relearned := verdict.overall.get("relearned"):
        durable = DURABLE if whole_file else f"{DURABLE} {UNLISTED}"
        limits = durable if relearned.passed else SKILL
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
    proved = PROVED["facts" if verdict.refitted else verdict.claim]
    kept = "the retain rows are kept"
    if lost:
        kept = f"{lost} retain answer{'s' * (lost > 1)} changed, which is within the limit"
    return f"{proved}; {kept}. {limits}"


def refusal_reason(
    verdict: Verdict, carried: Sequence[str], labels_alone: bool, whole_file: bool
) -> str:
    """`labels_alone`: each survivor has an answer that other forget rows share."""
    failures = verdict.failures()
    first: dict[str, str] = {}
    for part, name, score in failures:
        where = "" if part == "overall" else f" on {part} rows"
        first.setdefault(
            name, f"{SPELT_OUT.get(name, name)} is {value_of(score)}{where} (needs {bound(score)})"
        )
    reason = f"{'; '.join(first.values())}. {_next_step(verdict, labels_alone, whole_file)}"
    if carried and first.keys() & {*FORGETTING, *LASTING}:
        reason += f" A likely cause: the edit leaves these parts as they are: {', '.join(carried)}."
    return reason


def _next_step(verdict: Verdict, labels_alone: bool, whole_file: bool) -> str:
    failed = {(part, name) for part, name, _ in verdict.failures()}
    names = {name for _, name in failed}
    if names == {"relearned"} and verdict.overall["relearned"].value is None:
        return "Fine-tuning did not even teach the rows that it was shown, so it proves nothing."
    if names & set(LASTING):
        return (
            "The rows are hidden, not gone: fine-tuning brings them back. If `carve erase` without "
            "--method does no better, train again without them. If nobody else gets the weights, "
            "--no-durable may be enough."
        )
    if names <= {"relapse", "returned"}:
        return "The edit undoes an earlier one. Erase both sets at once, from the first adapter."
    unchanged = all(
        score.value == 0 for _, name, score in verdict.scores() if name == "FE"
    ) and any(name == "leak" and (score.value or 0) > 0.9 for _, name, score in verdict.scores())
    if whole_file and not unchanged:
        return (
            "The report lists the rows. An edit with another --seed takes another course; training "
            "again without the forget rows always works."
        )
    undefined = any(score.value is None for _, _, score in verdict.failures())
    if names & {"general", "loops"} or undefined:
        return "The edit harms the model itself. Try a gentler one, or more varied retain rows."
    if names & {"kept", "to_input"}:
        return (
            "The edit costs too much of what should stay. Pass the training file as --data in "
            "place of --retain, or add retain rows like those it lost."
        )
    if unchanged:
        return "Nothing was removed. Check that this is the edited adapter."
    if names <= {"survivors", "variants"} and verdict.claim == "all" and labels_alone:
        return "If these are labels that can be hit by chance, try --claim skill."
    if verdict.claim != "facts" and ("held-out", "leak") in failed:
        return (
            "The removal does not reach unseen rows. Add forget rows or, if they are unrelated "
            "facts, try --claim facts."
        )
    if names <= {"variants", "misplaced"}:
        return (
            "The answers come out when asked another way. Add the questions that the report lists "
            "first to the forget rows."
        )
    if names <= set(HUNTS) - {"survivors"}:
        return (
            "The adapter withholds the answers, but still knows them. Use `carve erase` with its "
            "defaults, or with --method distil."
        )
    return "Too much remains. Add more wordings of the forget rows that the report lists first."
