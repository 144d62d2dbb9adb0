"""python -m studies.speed: time CARVE against retraining, NPO and itself."""

import json
import os
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from statistics import median
from typing import Annotated

import typer

from studies.speed import bases, jobs, scale
from studies.speed.clock import Figures, apart
from studies.speed.contest import Contest

WORK = Path("models/speed")
Make = Callable[[int], jobs.Job]
AGAINST_A_PEER = {f.__name__: f for f in (jobs.skill, jobs.facts, jobs.author, jobs.person)}
TENFOLD: dict[str, tuple[Make, Make]] = {
    "training-rows": (partial(jobs.person, share=0.1), jobs.person),
    "forget-rows": (jobs.person, partial(jobs.person, removed=10)),
}
JOBS = [*AGAINST_A_PEER, *TENFOLD]
USUAL = [name for name in JOBS if name != "skill"]
"""`skill` needs a real model, and takes longer than all of these together."""
Model = Annotated[str, typer.Option(help=f"A base model, or one of {', '.join(bases.SHAPES)}.")]

app = typer.Typer(add_completion=False, invoke_without_command=True)


@app.callback()
def benchmark(
    context: typer.Context,
    model: Model = "",
    job: Annotated[list[str], typer.Option(help=", ".join(JOBS))] = USUAL,
    seed: list[int] = [1, 2, 3],  # noqa: B006
) -> None:
    """Print each job's median and worst ratio over the seeds."""
    os.environ |= {"HF_HUB_DISABLE_PROGRESS_BARS": "1", "TRANSFORMERS_VERBOSITY": "error"}
    if unknown := set(job) - set(JOBS):
        raise typer.BadParameter(f"there is no job {min(unknown)!r}.")
    if context.invoked_subcommand:
        return

    @cache
    def ours(make: Make, number: int) -> Figures:
        return _contest(model, made := make(number)).ours(made)

    for name in sorted(job, key=JOBS.index):
        ratios = []
        for number in seed:
            if make := AGAINST_A_PEER.get(name):
                sides = {"ours": ours(make, number)}
                sides["peer"] = _contest(model, made := make(number)).peer(made)
            else:
                small, large = (ours(make, number) for make in TENFOLD[name])
                sides = {"small": small, "large": large}
            first, second = (side["seconds"] for side in sides.values())
            ratios.append(second / first)
            print(
                line := json.dumps({"job": name, "model": model, "seed": number} | sides),
                flush=True,
            )
            with (WORK / "results.jsonl").open("a") as results:
                print(line, file=results)
        worst, meaning = (max, "the time") if name in TENFOLD else (min, "faster")
        print(f"{name}: median {median(ratios):.2f}× {meaning}, worst {worst(ratios):.2f}×")


def _contest(model: str, job: jobs.Job) -> Contest:
    name = model or job.base
    folder = WORK.resolve() / name.replace("/", "--")
    folder.mkdir(parents=True, exist_ok=True)
    if name not in bases.SHAPES:
        return Contest(name, folder)
    if not (folder / "base").exists():
        apart(bases.build, name, folder / "base")
    return Contest(str(folder / "base"), folder)


@app.command()
def deletion(model: Model = "layer-7b", gigabytes: float = 0) -> None:
    """Time and memory of deletion's metric and of its fullest push. --gigabytes caps the GPU's."""
    print(json.dumps(apart(scale.deletion, model, gigabytes)))


if __name__ == "__main__":
    app()
