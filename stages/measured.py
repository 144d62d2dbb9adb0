"""Take a case up where collect-stats left it."""

from pathlib import Path

from pydantic import TypeAdapter

from carve.adapter.folder import open_adapter
from carve.api.start import start
from carve.gate.evidence import Baseline, Observed
from carve.observe.observer import Observer
from carve.results import Spectrum
from stages.removal import Removal
from stages.settings import read_json
lazy from carve.api.steps import attempt_of, search_for
lazy from carve.search.trials import Trials
lazy from stages.edits import read_attempt, write_attempt

CONTROL = TypeAdapter[Observed](Observed)


def measured(removal: Removal) -> Observer:
    stats = removal.work / "stats"
    observer = start(removal.inputs(), Baseline.read(stats / "baseline.json"))
    control = CONTROL.validate_json((stats / "control.json").read_bytes())
    observer.controls[removal.options.seed] = control
    return observer


def resumed_search(removal: Removal, folder: Path | None = None) -> Trials:
    spectrum = Spectrum.from_json(read_json(removal.work / "stats/spectrum.json"))
    search = search_for(measured(removal), spectrum, removal.inputs().options)
    if folder is not None:
        so_far = read_attempt(folder)
        search.resume(so_far.trials, so_far.recipe, open_adapter(folder / "adapter").tensors())
    return search


def hand_on(search: Trials, folder: Path) -> None:
    search.observer.models.write(search.factors, folder / "adapter")
    write_attempt(attempt_of(search), folder)
