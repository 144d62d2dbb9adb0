"""Measure the unedited adapter: its answers, the base model's, and the spectrum."""

from dataclasses import asdict
from typing import Any

from carve.errors import Refused
from carve.verbs.start import start_job
from stages.settings import run, write_json
from stages.study import Study


def main() -> None:
    study = Study.from_command_line()
    stats: dict[str, Any]
    try:
        job = start_job(study.inputs())
        stats = {"baseline": job.baseline.to_json(), "spectrum": asdict(job.spectrum(job.bench))}
    except Refused as refusal:
        stats = {"refused": str(refusal)}
    write_json(study.work / "stats/stats.json", stats)


if __name__ == "__main__":
    run(main)
