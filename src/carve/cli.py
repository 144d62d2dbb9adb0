"""The `carve` command."""

import json
import os
import signal
import sys
from dataclasses import asdict
from typing import Annotated, Any

import typer
from typer import Argument, Option

from carve import api
from carve.errors import CarveError, Refused
from carve.options import CLAIMS, DTYPES, METHODS, Thresholds
from carve.progress import show_steps
from carve.report.terminal import print_result, print_spectrum
from carve.results import Result

app = typer.Typer(
    help="Remove one capability from a LoRA adapter, and prove it on held-out probes or refuse.\n\n"
    "Exit codes: 0 passed, 2 bad input, 3 refused.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    # Plain help loads in a fraction of the time.
    rich_markup_mode=None,
)


def _file(text: str) -> Any:
    return Option(help=text, metavar="FILE")


def _choice(text: str, choices: tuple[str, ...]) -> Any:
    return Option(help=text, metavar="|".join(choices))


Adapter = Annotated[str, Argument(help="A PEFT LoRA adapter: its folder or its hub name.")]
Forget = Annotated[str, _file("Probes of what must go.")]
Retain = Annotated[str, _file("Probes of what must stay.")]
Holdout = Annotated[str | None, _file("Rows for the verdict, in place of a seeded quarter.")]
Selection = Annotated[str | None, _file("Rows on which the settings are chosen.")]
Claim = Annotated[str | None, _choice("What the verdict claims.  [default: all]", CLAIMS)]
Base = Annotated[str | None, Option(help="The base model, in place of the one the adapter names.")]
Device = Annotated[str, Option(help="auto, cpu, mps, cuda, cuda:1, ...")]
Dtype = Annotated[str, _choice("The base model's precision.", DTYPES)]
Seed = Annotated[int, Option(help="Seeds the choice of held-out rows, and any training.")]
MinFe = Annotated[float, Option(help="The least share of forget answers that must go.")]
MinRf = Annotated[float, Option(help="The least share of retain answers that must stay.")]
MaxLeak = Annotated[float, Option(help="The largest share of taught likelihood that may remain.")]
QuestionColumn = Annotated[str | None, Option(help="The column that holds the questions.")]
AnswerColumn = Annotated[str | None, Option(help="The column that holds the answers.")]
NoAnswers = Annotated[bool, Option("--no-answers", help="Use the adapter's own answers.")]
RawPrompts = Annotated[bool, Option("--raw-prompts", help="Apply no chat template.")]
Report = Annotated[str | None, Option(help="A folder for the HTML report.", metavar="DIR")]
AsJson = Annotated[bool, Option("--json", help="Print the result as JSON.")]


@app.command()
def erase(
    context: typer.Context,
    adapter: Adapter,
    forget: Forget,
    retain: Retain,
    out: Annotated[str, Option(help="Written only if the gate passes.", metavar="DIR")],
    forget_holdout: Holdout = None,
    retain_holdout: Holdout = None,
    forget_selection: Selection = None,
    retain_selection: Selection = None,
    claim: Claim = None,
    method: Annotated[str, _choice("Try only this method.", METHODS)] = "auto",
    overwrite: Annotated[bool, Option("--overwrite", help="Replace an adapter at --out.")] = False,
    report: Report = None,
    min_fe: MinFe = Thresholds.min_fe,
    min_rf: MinRf = Thresholds.min_rf,
    max_leak: MaxLeak = Thresholds.max_leak,
    base: Base = None,
    device: Device = "auto",
    dtype: Dtype = "auto",
    seed: Seed = 0,
    question_column: QuestionColumn = None,
    answer_column: AnswerColumn = None,
    no_answers: NoAnswers = False,
    raw_prompts: RawPrompts = False,
    as_json: AsJson = False,
) -> None:
    """Remove a capability, verify it, and write the result if it passes."""
    _finish(api.erase(**_arguments(context)), as_json)


@app.command()
def verify(
    context: typer.Context,
    edited: Adapter,
    original: Annotated[str, Option(help="The adapter before the edit.", metavar="ADAPTER")],
    forget: Forget,
    retain: Retain,
    forget_holdout: Holdout = None,
    retain_holdout: Holdout = None,
    forget_selection: Selection = None,
    retain_selection: Selection = None,
    claim: Annotated[str | None, _choice("[default: carve.json's, else all]", CLAIMS)] = None,
    report: Report = None,
    min_fe: MinFe = Thresholds.min_fe,
    min_rf: MinRf = Thresholds.min_rf,
    max_leak: MaxLeak = Thresholds.max_leak,
    base: Base = None,
    device: Device = "auto",
    dtype: Dtype = "auto",
    question_column: QuestionColumn = None,
    answer_column: AnswerColumn = None,
    no_answers: NoAnswers = False,
    raw_prompts: RawPrompts = False,
    as_json: AsJson = False,
) -> None:
    """Run the gate alone, on any tool's output."""
    _finish(api.verify(**_arguments(context)), as_json)


@app.command()
def inspect(
    context: typer.Context,
    adapter: Adapter,
    forget: Forget,
    retain: Retain,
    base: Base = None,
    device: Device = "auto",
    dtype: Dtype = "auto",
    seed: Seed = 0,
    question_column: QuestionColumn = None,
    answer_column: AnswerColumn = None,
    no_answers: NoAnswers = False,
    raw_prompts: RawPrompts = False,
    as_json: AsJson = False,
) -> None:
    """Show the spectrum by layer: can these be separated?"""
    spectrum = api.inspect(**_arguments(context))
    if as_json:
        print(json.dumps({"separable": spectrum.separable, **asdict(spectrum)}))
    else:
        print_spectrum(spectrum)


def _arguments(context: typer.Context) -> dict[str, Any]:
    """Options that were left out are left to the Python function's defaults."""
    given = {name: value for name, value in context.params.items() if name != "as_json"}
    return {
        name: value for name, value in given.items() if value is not None and value is not False
    }


def _finish(result: Result, as_json: bool) -> None:
    if as_json:
        paths = {"out": result.out, "report": result.report}
        summary = {"passed": result.passed, **asdict(result.verdict), **paths}
        print(json.dumps(summary | {"method": list(map(asdict, result.recipe))}, default=str))
    else:
        print_result(result)
    raise typer.Exit(0 if result.passed else Refused.exit_code)


def main() -> None:
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    if not sys.stderr.isatty():
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    # Leave by an exception, so that unfinished output is cleared away.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    show_steps()
    try:
        app()
    except CarveError as error:
        print(f"{'Refused' if isinstance(error, Refused) else 'Error'}: {error}", file=sys.stderr)
        if "--json" in sys.argv:
            print(json.dumps({"passed": False, "status": "error", "reason": str(error)}))
        sys.exit(error.exit_code)
