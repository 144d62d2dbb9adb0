"""The `carve` command."""

import inspect
import io
import json
import os
import signal
import sys
from collections.abc import Callable
from dataclasses import asdict
from typing import Annotated, Any

import typer

import carve
from carve.data.sets import SIDES
from carve.engine.process import prepare
from carve.errors import CarveError, Refused
from carve.options import REQUIRED, Declaration, Options, options_of
from carve.progress import show_steps
from carve.report.terminal import print_audit, print_comparison, print_result, print_spectrum
from carve.results import Comparison, Inspection, Result

app = typer.Typer(
    help="Remove a person or a skill from a LoRA adapter, and prove it or refuse.\n\n"
    "Exit codes: 0 passed, 2 bad input, 3 refused.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    # Plain help loads in a fraction of the time.
    rich_markup_mode=None,
)


def _add_command(
    function: Callable[..., Any], show: Callable[[Any], None], as_json: Callable[[Any], Any]
) -> None:
    """With the Python function's arguments, and the options that are declared for it."""

    def command(context: typer.Context, json_output: bool, **arguments: Any) -> None:
        # Options that were left out are left to the function, which may find them in carve.json.
        sources = {name: context.get_parameter_source(name) for name in arguments}
        given = {
            n: arguments[n] for n, source in sources.items() if source and source.name != "DEFAULT"
        }
        found = function(**given)
        if json_output:
            print(json.dumps(as_json(found), default=str))
        else:
            show(found)
        if isinstance(found, Result) and not found.passed:
            raise typer.Exit(Refused.exit_code)

    first, *others = (n for n in inspect.signature(function).parameters if n in REQUIRED)
    parameters = [
        _parameter("context", typer.Context),
        _parameter(first, Annotated[str, typer.Argument(help=REQUIRED[first].help)]),
        *(
            _parameter(n, _flag(n, REQUIRED[n]), None if n in SIDES else inspect.Parameter.empty)
            for n in others
        ),
        *(
            _parameter(name, _flag(name, declared), getattr(Options, name))
            for name, declared in options_of(function.__name__).items()
        ),
        _parameter("json_output", _flag("json", Declaration("Print JSON.", kind=bool)), False),
    ]
    vars(command)["__signature__"] = inspect.Signature(parameters)
    command.__annotations__ = {each.name: each.annotation for each in parameters}
    app.command(function.__name__, help=(function.__doc__ or "").splitlines()[0])(command)


def _parameter(name: str, kind: Any, default: Any = inspect.Parameter.empty) -> inspect.Parameter:
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, annotation=kind, default=default)


def _flag(name: str, declared: Declaration) -> Any:
    flag = "--method" if name == "methods" else f"--{name.replace('_', '-')}"
    if getattr(Options, name, None) is True:
        flag += f"/--no-{flag[2:]}"
    choices = f" One of: {', '.join(declared.choices)}." if declared.choices else ""
    repeats = " Repeat for several." if declared.kind == list[str] else ""
    option = typer.Option(flag, help=declared.help + choices + repeats, metavar=declared.metavar)
    return Annotated[declared.kind, option]


def _result_json(result: Result) -> dict[str, Any]:
    made = {"method": list(map(asdict, result.recipe)), "out": result.out, "report": result.report}
    return {
        "passed": result.passed,
        **asdict(result.verdict),
        **made,
        "certificate": result.certificate,
    }


def _spectrum_json(spectrum: Inspection) -> dict[str, Any]:
    return {"separable": spectrum.separable, **asdict(spectrum)}


def _comparison_json(found: Comparison) -> dict[str, Any]:
    return {n: _result_json(r) | {"seconds": found.seconds[n]} for n, r in found.results.items()}


_add_command(carve.erase, print_result, _result_json)
_add_command(carve.verify, print_result, _result_json)
_add_command(carve.inspect, print_spectrum, _spectrum_json)
_add_command(carve.compare, print_comparison, _comparison_json)
_add_command(carve.audit, print_audit, asdict)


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
