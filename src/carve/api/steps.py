"""Edit, observe, judge. The commands and the pipeline's stages share these steps."""

import shutil
from dataclasses import asdict, replace
from importlib.metadata import version
from pathlib import Path

from carve.adapter.folder import AdapterFolder, open_adapter
from carve.api.about import about_run, with_retraining_advice
from carve.api.inputs import Inputs
from carve.edit import inner
from carve.edit.task import Task
from carve.gate.evidence import Evidence
from carve.gate.reasons import FORGETTING, KEEPING, LASTING
from carve.gate.result import Verdict
from carve.gate.verdict import judge
from carve.observe.attacks.relearning import control, fine_tuning
from carve.observe.attacks.target import Target
from carve.observe.observer import Observer
from carve.options import Options
from carve.plans import CUTS
from carve.progress import log
from carve.report.card import write_card
from carve.report.record import Record, keyed
from carve.results import ModuleSpectrum, Result, Spectrum, deletes
from carve.search.default import Default
from carve.search.search import Search
from carve.search.tasks import task_for
from carve.search.trials import Trials

SPECTRUM_ROWS = 128
PICTURED_ROWS = 32
"""The default edit makes no use of the spectrum, and only its report shows it."""


def spectrum_of(task: Task, method: str = "carve") -> Spectrum:
    log.info("Measuring the spectrum")
    rows = PICTURED_ROWS if method in CUTS else SPECTRUM_ROWS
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


def gate(
    observer: Observer, edited: AdapterFolder, options: Options, refitted: bool = False
) -> Result:
    """The attacks are costly, so they run only on an edit that passes everything else."""
    log.info("Scoring the edited adapter, as read back from disk")
    evidence = replace(observer.everything(edited), refitted=refitted)
    result = _judged(evidence, options)
    if not (options.durable and result.passed):
        return result
    log.info("Fine-tuning the edited adapter")
    tuning = fine_tuning(Target(observer, edited, options.seed))
    result = _judged(replace(evidence, tuning=tuning), options)
    # The control would inherit the parts that no edit changes, and what they know.
    if result.passed or evidence.carried:
        return result
    tuning = replace(tuning, control=control(observer, options.seed))
    return _judged(replace(evidence, tuning=tuning), options)


def examine(search: Trials, folder: Path) -> Result:
    """Write the search's edit to `folder`, and gate it."""
    observer, options = search.observer, search.options
    forget = observer.baseline.split.forget
    seen = forget.given() if deletes(search.recipe) else forget.listed if search.refitted else ()
    edited = observer.models.write(search.factors, folder)
    result = gate(observer, edited, options, not set(forget.held_out).isdisjoint(seen))
    if options.method == "distil" and "kept" in _failed(result):
        note = (
            "Distillation keeps only what the retain rows teach. List every fact that must stay, "
            "in several wordings, and pass further wordings as --retain-holdout."
        )
        result = replace(
            result, verdict=replace(result.verdict, notes=(note, *result.verdict.notes))
        )
    return replace(result, recipe=search.recipe)


def settle(search: Trials, folder: Path) -> Result:
    """Gate the search's choice, and a second if too much remains, comes back or is lost."""
    result = examine(search, folder)
    failed = _failed(result)
    if failed and failed <= {*LASTING, *FORGETTING, *KEEPING} and search.deepen(failed):
        result = examine(search, folder)
    return replace(result, trials=search.trials, spectrum=search.spectrum)


def conclude(inputs: Inputs, search: Trials, folder: Path) -> Result:
    """Afterwards `folder` exists only if the edit passed."""
    if not search.recipe:
        reason = (
            "The spectrum shows nothing to cut: its largest λ is "
            f"{search.spectrum.largest:.2f}, below {search.spectrum.threshold}. Leave out "
            "--method, so that the wide cut is tried."
        )
        return Result(Verdict("refused", reason, inputs.options.claim), spectrum=search.spectrum)
    result = settle(search, folder)
    edited, observer = open_adapter(folder), search.observer
    about = about_run(inputs, edited if result.passed else None, observer.known.facts_taught)
    if result.passed:
        _record(inputs, edited, result, observer.models.dtype).write(folder)
        write_card(result, folder)
    else:
        shutil.rmtree(folder)
    return replace(result, verdict=with_retraining_advice(result.verdict, inputs), about=about)


def _failed(result: Result) -> set[str]:
    return {name for _, name, _ in result.verdict.failures()}


def _judged(evidence: Evidence, options: Options) -> Result:
    verdict, rows = judge(evidence, options.claim, options.thresholds)
    return Result(verdict, rows=rows, evidence=evidence)


def _record(inputs: Inputs, edited: AdapterFolder, result: Result, dtype: str) -> Record:
    return Record(
        input=inputs.adapter.hashes(),
        output=edited.hashes(),
        probes=keyed(inputs.probes.hashes(), inputs.adapter),
        base_model=inputs.base,
        dtype=dtype,
        seed=inputs.options.seed,
        raw_prompts=inputs.options.raw_prompts,
        method=[asdict(step) for step in result.recipe],
        thresholds=asdict(inputs.options.thresholds),
        verdict=asdict(result.verdict),
        versions={n: version(n) for n in ("carve-lora", "torch", "transformers", "peft")},
    )
