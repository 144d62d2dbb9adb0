"""Measure the unedited adapter: its answers, the base model's, and the spectrum."""

from dataclasses import asdict

from carve.api.start import start
from carve.errors import Refused
from stages.removal import Removal
from stages.settings import run, write_json
lazy from carve.api.steps import spectrum_of
lazy from carve.search.tasks import task_for


def main() -> None:
    removal = Removal.from_command_line()
    folder = removal.work / "stats"
    try:
        observer = start(removal.inputs())
    except Refused as refusal:
        write_json(folder / "stats.json", {"refused": str(refusal)})
        return

    spectrum = spectrum_of(task_for(observer, removal.options.seed))
    write_json(folder / "stats.json", {"spectrum": asdict(spectrum)})
    (folder / "baseline.json").write_bytes(observer.baseline.to_json())


if __name__ == "__main__":
    run(main)
