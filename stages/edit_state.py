"""What one editing stage hands to the next. A refusal is handed on too, as far as the report."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from carve.adapter.folder import open_adapter
from carve.errors import Refused
from carve.results import Spectrum, Trial
from stages.removal import Removal
from stages.settings import read_json, write_json

if TYPE_CHECKING:
    from carve.job import Job
    from carve.search.search import Search


def refusal(removal: Removal) -> str | None:
    return read_json(removal.work / "stats/stats.json").get("refused")


def measured_job(removal: Removal) -> tuple[Job, Spectrum]:
    from carve.gate.baseline import Baseline
    from carve.job import Job

    if reason := refusal(removal):
        raise Refused(reason)
    stats, job = read_json(removal.work / "stats/stats.json"), Job(removal.inputs())
    job.baseline = Baseline.from_json(stats["baseline"], job.inputs.split)
    return job, Spectrum.from_json(stats["spectrum"])


def resumed_search(removal: Removal, folder: Path | None) -> tuple[Job, Search]:
    job, spectrum = measured_job(removal)
    search = job.search(spectrum)
    if folder is not None:
        trials = [Trial.from_json(trial) for trial in read_json(folder / "trials.json")]
        search.resume(trials, open_adapter(folder / "adapter").tensors())
    return job, search


def continue_search(source: str | None, step: Callable[[Search], None], target: str) -> None:
    removal = Removal.from_command_line()
    trials: list[Trial] = []
    if not refusal(removal):
        job, search = resumed_search(removal, removal.work / source if source else None)
        step(search)
        job.write(search.factors, removal.work / target / "adapter")
        trials = search.trials
    write_json(removal.work / target / "trials.json", [asdict(trial) for trial in trials])
