"""Apply one method to one case. The adapter and its scores are kept whatever the verdict."""

from __future__ import annotations

import argparse
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from carve.adapter.folder import open_adapter
from carve.progress import log
from carve.report.terminal import headline
from carve.results import Result, Spectrum
from stages.edit_state import measured_job
from stages.listed_edits import Edit
from stages.settings import read_lines, run, write_json

if TYPE_CHECKING:
    from carve.job import Job

TOFU_PARTS = {
    "forget": "A",
    "retain": "B",
    "Real Authors": "real_authors",
    "World Facts": "world_facts",
}


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("name")
    edit = Edit.named(parser.parse_args().name)
    job, spectrum = measured_job(edit.removal())
    result = _apply(edit, job, spectrum, edit.folder / "adapter")
    log.info("%s", headline(result.verdict))
    if edit.case.study.benchmark == "tofu":
        write_json(edit.folder / "tofu.json", _tofu_measures(edit, job, result))
    write_json(edit.folder / "result.json", result.to_json())


def _apply(edit: Edit, job: Job, spectrum: Spectrum, folder: Path) -> Result:
    from carve.search.registry import apply_recipe

    controls = {"input": job.inputs.adapter.path, "reference": edit.case.reference}
    if edit.method in controls:
        control = open_adapter(controls[edit.method])
        verdict, rows = job.judge(control.write_copy(control.tensors(), folder))
        return Result(verdict, rows=rows)
    if edit.winner:
        return job.examine(edit.winner, apply_recipe(job.task, edit.winner), folder)
    search = job.search(spectrum).run()
    return replace(job.examine(search.recipe, search.factors, folder), trials=search.trials)


def _tofu_measures(edit: Edit, job: Job, result: Result) -> dict[str, dict[str, list[float]]]:
    from studies.benchmarks.tofu_metrics import measure

    runner, rows = job.load(open_adapter(edit.folder / "adapter")), edit.case.study.rows
    return {
        part: measure(runner, job.encoder, part, read_lines(rows(side, "truth")), result.rows)
        for part, side in TOFU_PARTS.items()
    }


if __name__ == "__main__":
    run(main)
