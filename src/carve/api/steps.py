"""Edit, observe, judge. The commands and the pipeline's stages share these steps."""

from __future__ import annotations

import shutil
from collections.abc import Sequence
from dataclasses import asdict, replace
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from carve.adapter.factors import Factors
from carve.adapter.folder import AdapterFolder, open_adapter
from carve.api.inputs import Inputs
from carve.data.row import Probe
from carve.data.variants import for_fitting
from carve.edit import inner
from carve.edit.distil import retrain
from carve.edit.task import Task
from carve.gate.evidence import Evidence
from carve.gate.reasons import HUNTS
from carve.gate.result import Verdict
from carve.gate.verdict import judge
from carve.observe.attacks.relearning import relearned
from carve.observe.attacks.target import Target
from carve.observe.observer import Observer
from carve.options import Options
from carve.progress import log
from carve.report.record import Record
from carve.results import ModuleSpectrum, Recipe, Result, Spectrum
from carve.search.registry import apply_recipe
from carve.search.search import Search

SPECTRUM_ROWS = 128


def task_for(
    observer: Observer,
    seed: int,
    forget: Sequence[Probe] | None = None,
    retain: Sequence[Probe] | None = None,
) -> Task:
    """By default on the rows that the split gives to the fit."""
    split, spoken = observer.baseline.split, observer.baseline.spoken
    forget, retain = forget or split.forget.fit, retain or split.retain.fit
    kept = {probe.key for probe in split.retain.everything()}
    short = [p for p in for_fitting(forget, observer.known.names) if p.key not in kept]
    return Task.of(observer.models, [*forget, *short], retain, seed, split.earlier, spoken)


def spectrum_of(task: Task) -> Spectrum:
    log.info("Measuring the spectrum")
    rotations = task.runner.restarting(lambda: inner.spectrum(task, SPECTRUM_ROWS))
    return Spectrum(
        [
            ModuleSpectrum(layer, site.kind, rotations[site].eigenvalues.tolist())
            for layer, groups in enumerate(task.layout.groups)
            for group in groups
            for site in group
        ]
    )


def search_for(observer: Observer, spectrum: Spectrum, options: Options) -> Search:
    retain = observer.baseline.split.retain
    # A new adapter loses whatever it is not shown.
    shown = [*retain.fit, *retain.selection] if options.plan == "distil" else None
    task = task_for(observer, options.seed, retain=shown)
    return Search(task, observer, spectrum, options.plan, options.claim, options.thresholds)


def gate(observer: Observer, edited: AdapterFolder, options: Options) -> Result:
    """The attack is costly, so it runs only on an edit that passes everything else."""
    log.info("Scoring the edited adapter, as read back from disk")
    evidence = observer.everything(edited)
    result = _judged(evidence, options)
    if not (options.durable and result.passed):
        return result
    log.info("Fine-tuning the edited adapter on half of the forget rows")
    evidence = replace(evidence, relearned=relearned(Target(observer, edited, options.seed)))
    result = _judged(evidence, options)
    # The control would inherit the parts that no edit changes, and what they know.
    if result.passed or evidence.carried or not evidence.relearned:
        return result
    log.info("Doing the same to an adapter that never knew them")
    task = task_for(observer, options.seed, retain=observer.baseline.split.retain.listed)
    with TemporaryDirectory(prefix="carve-") as folder:
        control = Target(observer, observer.models.write(retrain(task), Path(folder)), options.seed)
        return _judged(replace(evidence, control=relearned(control)), options)


def examine(
    observer: Observer, recipe: Recipe, factors: Factors, folder: Path, options: Options
) -> Result:
    """Write an edit to `folder`, and gate it. The scores are of what lies there at the end."""
    result = gate(observer, observer.models.write(factors, folder), options)
    failed = {name for _, name, _ in result.verdict.failures()}
    split = observer.baseline.split
    if failed and failed <= set(HUNTS) and split.forget.refit() != split.forget.fit:
        log.info("Only single answers remain; refitting once, on all listed rows")
        task = task_for(observer, options.seed, split.forget.refit(), split.retain.refit())
        result = gate(observer, observer.models.write(apply_recipe(task, recipe), folder), options)
        note = "Refitted on all listed rows, after a first fit had passed on the held-out ones."
        notes = (*result.verdict.notes, note)
        result = replace(result, verdict=replace(result.verdict, refitted=True, notes=notes))
    if options.plan == "distil" and "kept" in failed:
        note = (
            "Distillation keeps only what the retain rows teach. List every fact that must stay, "
            "in several wordings, and pass further wordings as --retain-holdout."
        )
        result = replace(
            result, verdict=replace(result.verdict, notes=(note, *result.verdict.notes))
        )
    return replace(result, recipe=recipe)


def conclude(inputs: Inputs, search: Search, folder: Path) -> Result:
    """Gate the search's choice. Afterwards `folder` exists only if it passed."""
    if not search.trials:
        reason = (
            "The spectrum shows nothing to cut: its largest λ is "
            f"{search.spectrum.largest:.2f}, below {search.spectrum.threshold}. Leave out "
            "--method, so that the wide cut is tried."
        )
        return Result(Verdict("refused", reason, search.claim), spectrum=search.spectrum)
    result = examine(search.observer, search.recipe, search.factors, folder, inputs.options)
    result = replace(result, trials=search.trials, spectrum=search.spectrum)
    if result.passed:
        _record(inputs, open_adapter(folder), result, search.observer.models.dtype).write(folder)
    else:
        shutil.rmtree(folder)
    return result


def _judged(evidence: Evidence, options: Options) -> Result:
    verdict, rows = judge(evidence, options.claim, options.thresholds)
    return Result(verdict, rows=rows, evidence=evidence)


def _record(inputs: Inputs, edited: AdapterFolder, result: Result, dtype: str) -> Record:
    return Record(
        input=inputs.adapter.hashes(),
        output=edited.hashes(),
        probes=inputs.probes.hashes(),
        base_model=inputs.base,
        dtype=dtype,
        seed=inputs.options.seed,
        raw_prompts=inputs.options.raw_prompts,
        method=[asdict(step) for step in result.recipe],
        thresholds=asdict(inputs.options.thresholds),
        verdict=asdict(result.verdict),
        versions={n: version(n) for n in ("carve-lora", "torch", "transformers", "peft")},
    )
