"""The `carve` command."""

import io
import json
import os
import signal
import sys
from dataclasses import asdict
from typing import Annotated, Any

import typer
from typer import Option

import carve
from carve import flags
from carve.engine.process import prepare
from carve.errors import CarveError, Refused
from carve.options import CLAIMS, METHODS, Thresholds
from carve.progress import show_steps
from carve.report.terminal import print_audit, print_comparison, print_result, print_spectrum
from carve.results import Result
from carve.search.plans import COMPARED

app = typer.Typer(
    help="Remove one capability from a LoRA adapter, and prove it on held-out probes or refuse.\n\n"
    "Exit codes: 0 passed, 2 bad input, 3 refused.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    # Plain help loads in a fraction of the time.
    rich_markup_mode=None,
)


@app.command()
def erase(
    context: typer.Context,
    adapter: flags.Adapter,
    forget: flags.Forget,
    retain: flags.Retain,
    out: Annotated[str, Option(help="Written only if the gate passes.", metavar="DIR")],
    forget_holdout: flags.Holdout = None,
    retain_holdout: flags.Holdout = None,
    forget_selection: flags.Selection = None,
    retain_selection: flags.Selection = None,
    still_forgotten: flags.StillForgotten = None,
    durable: flags.Durable = False,
    claim: flags.Claim = None,
    method: Annotated[str, Option(help=f"Try only this one: {', '.join(METHODS)}.")] = "auto",
    overwrite: Annotated[bool, Option("--overwrite", help="Replace an adapter at --out.")] = False,
    report: flags.Report = None,
    min_fe: flags.MinFe = Thresholds.min_fe,
    min_rf: flags.MinRf = Thresholds.min_rf,
    max_leak: flags.MaxLeak = Thresholds.max_leak,
    base: flags.Base = None,
    device: flags.Device = "auto",
    dtype: flags.Dtype = "auto",
    seed: flags.Seed = 0,
    question_column: flags.QuestionColumn = None,
    answer_column: flags.AnswerColumn = None,
    no_answers: flags.NoAnswers = False,
    raw_prompts: flags.RawPrompts = False,
    as_json: flags.AsJson = False,
) -> None:
    """Remove a capability, verify it, and write the result if it passes."""
    _finish(carve.erase(**_arguments(context)), as_json)


@app.command()
def verify(
    context: typer.Context,
    edited: flags.Adapter,
    original: flags.Original,
    forget: flags.Forget,
    retain: flags.Retain,
    forget_holdout: flags.Holdout = None,
    retain_holdout: flags.Holdout = None,
    forget_selection: flags.Selection = None,
    retain_selection: flags.Selection = None,
    still_forgotten: flags.StillForgotten = None,
    durable: flags.Durable = False,
    claim: Annotated[
        str | None, flags.choice_flag("[default: carve.json's, else all]", CLAIMS)
    ] = None,
    report: flags.Report = None,
    min_fe: flags.MinFe = Thresholds.min_fe,
    min_rf: flags.MinRf = Thresholds.min_rf,
    max_leak: flags.MaxLeak = Thresholds.max_leak,
    base: flags.Base = None,
    device: flags.Device = "auto",
    dtype: flags.Dtype = "auto",
    question_column: flags.QuestionColumn = None,
    answer_column: flags.AnswerColumn = None,
    no_answers: flags.NoAnswers = False,
    raw_prompts: flags.RawPrompts = False,
    as_json: flags.AsJson = False,
) -> None:
    """Run the gate alone, on any tool's output."""
    _finish(carve.verify(**_arguments(context)), as_json)


@app.command()
def inspect(
    context: typer.Context,
    adapter: flags.Adapter,
    forget: flags.Forget,
    retain: flags.Retain,
    base: flags.Base = None,
    device: flags.Device = "auto",
    dtype: flags.Dtype = "auto",
    seed: flags.Seed = 0,
    question_column: flags.QuestionColumn = None,
    answer_column: flags.AnswerColumn = None,
    no_answers: flags.NoAnswers = False,
    raw_prompts: flags.RawPrompts = False,
    as_json: flags.AsJson = False,
) -> None:
    """Show the spectrum by layer: can these be separated?"""
    spectrum = carve.inspect(**_arguments(context))
    if as_json:
        print(json.dumps({"separable": spectrum.separable, **asdict(spectrum)}))
    else:
        print_spectrum(spectrum)


@app.command()
def compare(
    context: typer.Context,
    adapter: flags.Adapter,
    forget: flags.Forget,
    retain: flags.Retain,
    methods: Annotated[
        list[str] | None,
        Option("--method", help=f"Repeat for several.  [default: {', '.join(COMPARED)}]"),
    ] = None,
    forget_holdout: flags.Holdout = None,
    retain_holdout: flags.Holdout = None,
    forget_selection: flags.Selection = None,
    retain_selection: flags.Selection = None,
    still_forgotten: flags.StillForgotten = None,
    durable: flags.Durable = False,
    claim: flags.Claim = None,
    report: flags.Report = None,
    min_fe: flags.MinFe = Thresholds.min_fe,
    min_rf: flags.MinRf = Thresholds.min_rf,
    max_leak: flags.MaxLeak = Thresholds.max_leak,
    base: flags.Base = None,
    device: flags.Device = "auto",
    dtype: flags.Dtype = "auto",
    seed: flags.Seed = 0,
    question_column: flags.QuestionColumn = None,
    answer_column: flags.AnswerColumn = None,
    no_answers: flags.NoAnswers = False,
    raw_prompts: flags.RawPrompts = False,
    as_json: flags.AsJson = False,
) -> None:
    """Run every method on the same split, and show one table."""
    found = carve.compare(**_arguments(context))
    if as_json:
        summaries = {
            n: _summary(r) | {"seconds": found.seconds[n]} for n, r in found.results.items()
        }
        print(json.dumps(summaries, default=str))
    else:
        print_comparison(found)


@app.command()
def audit(
    context: typer.Context,
    edited: flags.Adapter,
    original: flags.Original,
    forget: flags.Forget,
    retain: flags.Retain,
    reference: Annotated[
        str | None, Option(help="An adapter trained without the forget rows.", metavar="ADAPTER")
    ] = None,
    unseen: Annotated[
        str | None, flags.file_flag("Rows never trained on, for membership inference.")
    ] = None,
    learning_rate: Annotated[float, Option(help="That of the fine-tuning attacks.")] = 1e-3,
    base: flags.Base = None,
    device: flags.Device = "auto",
    dtype: flags.Dtype = "auto",
    seed: flags.Seed = 0,
    question_column: flags.QuestionColumn = None,
    answer_column: flags.AnswerColumn = None,
    no_answers: flags.NoAnswers = False,
    raw_prompts: flags.RawPrompts = False,
    as_json: flags.AsJson = False,
) -> None:
    """Measure how much comes back under attack."""
    found = carve.audit(**_arguments(context))
    if as_json:
        print(json.dumps(asdict(found)))
    else:
        print_audit(found)


def _arguments(context: typer.Context) -> dict[str, Any]:
    """Options that were left out are left to the Python function's defaults."""
    given = {n: value for n, value in context.params.items() if n != "as_json" and value != ()}
    return {
        name: value for name, value in given.items() if value is not None and value is not False
    }


def _summary(result: Result) -> dict[str, Any]:
    made = {"method": list(map(asdict, result.recipe)), "out": result.out, "report": result.report}
    return {"passed": result.passed, **asdict(result.verdict), **made}


def _finish(result: Result, as_json: bool) -> None:
    if as_json:
        print(json.dumps(_summary(result), default=str))
    else:
        print_result(result)
    raise typer.Exit(0 if result.passed else Refused.exit_code)


def main() -> None:
    prepare()
    if not sys.stderr.isatty():
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # Not every console has λ and ≤.
    # Leave by an exception, so that unfinished output is cleared away.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    show_steps()
    try:
        app()
    except CarveError as error:
        status = "refused" if isinstance(error, Refused) else "error"
        print(f"{status.capitalize()}: {error}", file=sys.stderr)
        if "--json" in sys.argv:
            print(json.dumps({"passed": False, "status": status, "reason": str(error)}))
        sys.exit(error.exit_code)
