"""Results on standard output."""

import sys
from collections.abc import Iterable, Sequence

lazy from rich import box
lazy from rich.console import Console
lazy from rich.table import Table

from carve.gate.reasons import bound, value_of
from carve.gate.result import Score, Verdict
from carve.report.wording import MEANINGS
from carve.results import Audit, Comparison, Inspection, Result, describe

SCORE_COLUMNS = ("rows", "score", "value", "95% interval", "n", "needs", "result")


def score_rows(verdict: Verdict) -> list[tuple[str, ...]]:
    outcomes = {True: "pass", False: "FAIL", None: ""}
    return [
        (
            part,
            name,
            value_of(score),
            ""
            if score.low is None or isinstance(score.value, int)
            else f"{score.low:.2f} to {score.high:.2f}",
            str(score.rows),
            bound(score),
            outcomes[score.passed],
        )
        for part, name, score in verdict.scores()
        if score.rows or score.passed is False
    ]


def headline(verdict: Verdict) -> str:
    return f"{verdict.status.capitalize()}: {verdict.reason}"


def failed_scores(verdict: Verdict) -> str:
    return ", ".join(dict.fromkeys(name for _, name, _ in verdict.failures()))


def print_result(result: Result) -> None:
    print(headline(result.verdict))
    if rows := score_rows(result.verdict):
        shown = (
            (part, name, value, needs, outcome, MEANINGS[name])
            for part, name, value, _, _, needs, outcome in rows
        )
        _print_table(("rows", "score", "value", "needs", "result", "meaning"), shown)
    for note in result.verdict.notes:
        print(f"Note: {note}")
    facts = {"Method": describe(result.recipe), "Adapter": result.out, "Report": result.report}
    facts["Certificate"] = result.certificate
    if not result.passed and result.recipe:
        print("No adapter was written.")
    for name, value in facts.items():
        if value:
            print(f"{name}: {value}")


def print_spectrum(spectrum: Inspection) -> None:
    for line in spectrum.found:
        print(line)
    cut = sum(v >= spectrum.threshold for module in spectrum.modules for v in module.eigenvalues)
    if spectrum.separable:
        print(
            f"Separable: {cut} inner directions have λ ≥ {spectrum.threshold}, and the largest is "
            f"{spectrum.largest:.2f}. Only the gate can say whether a cut is enough."
        )
    else:
        print(
            f"Not separable in the inner space: the largest λ is {spectrum.largest:.2f}, below "
            f"{spectrum.threshold}. That rules out `--method carve`, and not the default."
        )
    kinds = list(dict.fromkeys(module.module for module in spectrum.modules))
    layers: dict[int, dict[str, str]] = {}
    for module in spectrum.modules:
        above = sum(value >= spectrum.threshold for value in module.eigenvalues)
        layers.setdefault(module.layer, {})[module.module] = (
            f"{module.eigenvalues[0]:.2f} ({above})"
        )
    rows = [(str(n), *(cells.get(kind, "") for kind in kinds)) for n, cells in layers.items()]
    _print_table(("layer", *kinds), rows)
    print("Each cell: the largest λ (the number of directions at or above the threshold).")


def print_comparison(found: Comparison) -> None:
    names, rows = ("FE", "RF", "leak", "kept"), []
    for method, result in found.results.items():
        verdict = result.verdict
        failed = failed_scores(verdict)
        scores = (_with_interval(verdict.held_out.get(name)) for name in names)
        cost = (str(len(result.trials)), f"{found.seconds[method]:.0f}")
        rows.append((method, verdict.status, *scores, *cost, failed or describe(result.recipe)))
    _print_table(
        ("method", "verdict", *names, "trials", "seconds", "settings, or what failed"), rows
    )
    print("Scores on held-out rows, with 95% intervals.")
    if found.table:
        print(f"Table: {found.table}")


def print_audit(found: Audit) -> None:
    adapters = {"edited": found.edited} | (
        {"reference": found.reference} if found.reference else {}
    )
    rows = [
        (attack, name, *(_with_interval(each[attack][name]) for each in adapters.values()))
        for attack, scores in found.edited.items()
        for name in scores
    ]
    _print_table(("attack", "score", *adapters), rows)
    print(
        "leak: the share of the taught likelihood that is there. text: the share of the answers "
        "given.\nkept: the likelihood kept on retain rows. AUC: 0.5 tells nothing. In brackets: "
        "95% intervals."
    )


def _with_interval(score: Score | None) -> str:
    if score is None or score.value is None:
        return "undefined"
    return f"{score.value:.2f} ({score.low:.2f}–{score.high:.2f})"


def _print_table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> None:

    table = Table(*columns, box=box.SIMPLE_HEAD)
    for row in rows:
        table.add_row(*row, style="bold red" if "FAIL" in row else None)
    width = None if sys.stdout.isatty() else 160
    Console(markup=False, highlight=False, emoji=False, width=width).print(table)
