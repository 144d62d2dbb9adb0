"""Measure the unedited adapter: its answers, the base model's, and the spectrum."""

from dataclasses import asdict
from typing import Any

from carve.api.start import start_job
from carve.errors import Refused
from stages.removal import Removal
from stages.settings import run, write_json


def main() -> None:
    removal = Removal.from_command_line()
    stats: dict[str, Any]
    try:
        job = start_job(removal.inputs())
        stats = {"baseline": job.baseline.to_json(), "spectrum": asdict(job.spectrum(job.task))}
    except Refused as refusal:
        stats = {"refused": str(refusal)}
    write_json(removal.work / "stats/stats.json", stats)


if __name__ == "__main__":
    run(main)
