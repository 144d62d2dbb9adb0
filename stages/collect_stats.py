"""Measure what no edit changes: the input adapter, the base model, the spectrum and the control."""

from dataclasses import asdict

from carve.api.start import start
from carve.api.steps import spectrum_of
from carve.observe.attacks.relearning import control
from carve.search.tasks import task_for
from stages.measured import CONTROL
from stages.removal import Removal
from stages.settings import run, write_json


def main(case: str) -> None:
    removal = Removal.named(case)
    inputs, seed, folder = removal.inputs(), removal.options.seed, removal.work / "stats"
    observer = start(inputs)
    hashes = {"adapter": inputs.adapter.hashes(), "probes": inputs.probes.hashes()}
    write_json(folder / "inputs.json", hashes | {"options": asdict(inputs.options)})
    write_json(folder / "spectrum.json", asdict(spectrum_of(task_for(observer, seed))))
    (folder / "baseline.json").write_bytes(observer.baseline.to_json())
    (folder / "control.json").write_bytes(CONTROL.dump_json(control(observer, seed)))


if __name__ == "__main__":
    run(main)
