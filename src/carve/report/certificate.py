"""One page that can be passed on. It holds no name, value, probe or path."""

from collections.abc import Iterator

from carve.gate.result import Score, Verdict
from carve.report.templates import render
from carve.report.wording import CHECKS
from carve.results import Result

TITLES = {
    "erased": "Certificate of removal",
    "hidden": "Hidden, and not shown to be removed",
    "suppressed": "Answers changed, and not shown to be removed",
    "listed-only": "Checked on the listed questions only",
}


def render_certificate(result: Result) -> str:
    verdict = result.verdict
    return render(
        "certificate.html",
        title=TITLES[verdict.status],
        about=result.about,
        verdict=verdict,
        checks=list(_checks(verdict)),
        limits=list(_not_proved(result)),
    )


def _checks(verdict: Verdict) -> Iterator[tuple[str, bool]]:
    for names, sentence in CHECKS.items():
        scores = [score for _, name, score in verdict.scores() if name in names and _tells(score)]
        if decided := [score.passed for score in scores if score.passed is not None]:
            yield sentence, all(decided)


def _tells(score: Score) -> bool:
    """With a few facts, chance may explain any number of finds."""
    return bool(score.rows) and not (score.limit == 1 and not score.at_least and score.value)


def _not_proved(result: Result) -> Iterator[str]:
    verdict, about = result.verdict, result.about
    if "relearned" not in verdict.overall:
        yield "Further training was not tried. It may well bring the facts back."
    elif verdict.overall["relearned"].passed is None:
        yield "This is a skill, which examples of it would teach to any model again."
    if verdict.status == "listed-only":
        yield "The removal may not reach questions that it was not fitted to."
    if about and "data" in about.files:
        yield "The facts are the model's replies in the training file. No others were checked."
    else:
        yield "The facts are those of a list. Facts that are not on it can only be hidden."
    yield "These are tests of behaviour. Another question or a stronger attack might find more."
    yield "An expert may be able to tell that the model was edited, and about whom."
    yield "The base model, the training file, the earlier adapter and any copies are unchanged."
    yield from verdict.notes
