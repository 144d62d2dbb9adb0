"""Edit and observe. The commands and the pipeline's stages share these steps."""

from dataclasses import replace
from pathlib import Path

from carve.edit import inner
from carve.edit.task import Task
from carve.gate.evidence import Evidence
from carve.gate.result import FORGETTING, KEEPING, LASTING
from carve.observe.examine import examine, failed
from carve.observe.observer import Observer
from carve.options import Options
from carve.plans import CUTS
from carve.progress import log
from carve.results import Attempt, ModuleSpectrum, Spectrum, deletes
from carve.search.default import Default
from carve.search.search import Search
from carve.search.tasks import task_for
from carve.search.trials import Trials

SPECTRUM_ROWS = 128
PICTURED_ROWS = 32
"""The default edit makes no use of the spectrum, and only its report shows it."""


def spectrum_of(task: Task, rows: int = SPECTRUM_ROWS) -> Spectrum:
    log.info("Measuring the spectrum")
    rotations = task.runner.restarting(lambda: inner.spectrum(task, rows))
    return Spectrum(
        [
            ModuleSpectrum(layer, site.kind, rotations[site].eigenvalues.tolist())
            for layer, groups in enumerate(task.layout.groups)
            for group in groups
            for site in group
        ]
    )


def search_for(observer: Observer, spectrum: Spectrum, options: Options) -> Trials:
    retain = observer.baseline.split.retain
    # A new adapter loses whatever it is not shown.
    shown = [*retain.fit, *retain.selection] if options.method == "distil" else None
    task = task_for(observer, options.seed, retain=shown)
    return (Default if options.method in CUTS else Search)(task, observer, spectrum, options)


def attempt(observer: Observer, options: Options, folder: Path) -> Attempt:
    rows = PICTURED_ROWS if options.method in CUTS else SPECTRUM_ROWS
    spectrum = spectrum_of(task_for(observer, options.seed), rows)
    return settle(search_for(observer, spectrum, options).run(), folder)


def settle(search: Trials, folder: Path) -> Attempt:
    """Write the search's edit and examine it, and a second if too much remains or is lost."""
    if not search.recipe:
        return attempt_of(search)
    evidence = _examined(search, folder)
    short = failed(search.observer, evidence, search.options)
    if short and short <= {*LASTING, *FORGETTING, *KEEPING} and search.deepen(short):
        evidence = _examined(search, folder)
    return replace(attempt_of(search), evidence=evidence)


def attempt_of(search: Trials) -> Attempt:
    return Attempt(search.recipe, search.trials, search.spectrum, search.observer.models.dtype)


def _examined(search: Trials, folder: Path) -> Evidence:
    observer = search.observer
    forget = observer.baseline.split.forget
    seen = forget.given() if deletes(search.recipe) else forget.listed if search.refitted else ()
    evidence = examine(observer, observer.models.write(search.factors, folder), search.options)
    return replace(evidence, refitted=not set(forget.held_out).isdisjoint(seen))
