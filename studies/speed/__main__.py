"""python -m studies.speed: print ratios against the peer, and peak memory."""

import json
import os
import subprocess
import sys
from itertools import product
from pathlib import Path
from typing import Annotated

import typer

from studies.speed import contest, scale, workload
from studies.speed.clock import Figures, apart, timed

WORK = Path("models/speed")
MODELS = [f"HuggingFaceTB/SmolLM2-{size}-Instruct" for size in ("135M", "360M")]
GROWING = ("edit", "verdict", "scoring", "decoding")

app = typer.Typer(add_completion=False, invoke_without_command=True)


@app.callback()
def against_the_peer(
    context: typer.Context,
    model: Annotated[list[str], typer.Option(help=f"Or {workload.RANDOM_MODEL}.")] = MODELS,
    answers: list[str] = ["short", "long"],  # noqa: B006
    rows: list[int] = [200, 1000],  # noqa: B006
    scale_peer: Annotated[
        bool, typer.Option(help="Run the peer on the first row count only, and scale its times.")
    ] = False,
) -> None:
    """Time CARVE and the peer on the same rows."""
    os.environ |= {"HF_HUB_DISABLE_PROGRESS_BARS": "1", "TRANSFORMERS_VERBOSITY": "error"}
    WORK.mkdir(parents=True, exist_ok=True)
    if context.invoked_subcommand:
        return
    figures: Figures = {}
    with timed(figures, "help"):
        subprocess.run([sys.executable, "-m", "carve", "--help"], check=True, capture_output=True)
    print(f"carve --help: {figures['help']} s")
    for name, length in product(model, answers):
        first: Figures = {}
        for count in rows:
            files = (_adapter(name), *map(str, workload.write_rows(length, count, WORK)))
            if scale_peer and first:
                grown = {work: round(first[work] * count / rows[0], 1) for work in GROWING}
                theirs = first | grown | {"memory": None, "scaled": True}
            else:
                first = theirs = apart(contest.peer, *files)
            _report(f"{name}, {count} rows, {length} answers", apart(contest.ours, *files), theirs)


@app.command()
def own(adapter: str, forget: str, retain: str) -> None:
    """The same contest on your own adapter and probes."""
    ours, theirs = (apart(side, adapter, forget, retain) for side in (contest.ours, contest.peer))
    _report(adapter, ours, theirs)


@app.command()
def many_rows(model: str = MODELS[0], rows: list[int] = [1000, 3000, 10_000]) -> None:  # noqa: B006
    """The wide cut's time and memory as the rows grow."""
    for count in rows:
        print(apart(scale.cut, _adapter(model), "short", count // 2, count // 2), flush=True)


@app.command()
def wide_layer() -> None:
    """One 18,944-wide layer, with fewer retain tokens than dimensions and with more."""
    folder = WORK / "wide-layer"
    apart(scale.build_wide_layer, folder)
    for retain_rows in (30, 180):
        print(apart(scale.cut, str(folder), "long", 30, retain_rows), flush=True)


def _adapter(model: str) -> str:
    folder = WORK / model.replace("/", "--")
    if not (folder / "adapter_config.json").exists():
        apart(workload.teach, model, folder)
    return str(folder)


def _report(case: str, ours: Figures, theirs: Figures) -> None:
    print(f"\n{case}{' (the peer scaled, not run)' if theirs.get('scaled') else ''}")
    names = {
        "edit": "one wide cut / NPO",
        "verdict": "start to verdict",
        "scoring": "scoring the input adapter",
        "decoding": "scoring the base model",
        "training": "training",
    }
    for work, name in names.items():
        ratio = theirs[work] / ours[work]
        print(f"  {name:27}{ours[work]:8.1f} s  peer{theirs[work]:8.1f} s {ratio:6.1f}× faster")
    print(f"  one wide cut costs {ours['edit'] / ours['forward']:.1f} forward passes")
    print(f"  peak memory: {ours['memory']} GB, peer {theirs['memory'] or 'unknown'}")
    print(f"  {ours['status']} after {ours['trials']} trials: {ours['method']}", flush=True)
    with (WORK / "results.jsonl").open("a") as results:
        results.write(json.dumps({"case": case, "ours": ours, "peer": theirs}) + "\n")


if __name__ == "__main__":
    app()
