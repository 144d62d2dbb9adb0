"""From evidence to a result. No model is loaded."""

import shutil
from dataclasses import asdict, replace
from importlib.metadata import version
from pathlib import Path

from carve.adapter.folder import AdapterFolder, open_adapter
from carve.api.about import about_run, with_retraining_advice
from carve.api.inputs import Inputs
from carve.gate.evidence import Evidence
from carve.gate.result import Verdict
from carve.gate.scoring.knowledge import Knowledge
from carve.gate.verdict import judge
from carve.options import Options
from carve.report.card import write_card
from carve.report.record import Record, keyed
from carve.results import Attempt, Result

DISTILLED_TOO_LITTLE = (
    "Distillation keeps only what the retain rows teach. List every fact that must stay, in "
    "several wordings, and pass further wordings as --retain-holdout."
)


def judged(evidence: Evidence, options: Options) -> Result:
    verdict, rows = judge(evidence, options.claim, options.thresholds)
    return Result(verdict, rows=rows, evidence=evidence)


def conclude(inputs: Inputs, attempt: Attempt, folder: Path) -> Result:
    """`folder` holds the edited adapter. Afterwards it exists only if the edit passed."""
    spectrum, evidence = attempt.spectrum, attempt.evidence
    if evidence is None:
        reason = (
            f"The spectrum shows nothing to cut: its largest λ is {spectrum.largest:.2f}, below "
            f"{spectrum.threshold}. Leave out --method, so that the wide cut is tried."
        )
        return Result(Verdict("refused", reason, inputs.options.claim), spectrum=spectrum)
    result = judged(evidence, inputs.options)
    result = replace(result, recipe=attempt.recipe, trials=attempt.trials, spectrum=spectrum)
    edited, verdict = open_adapter(folder), with_retraining_advice(result.verdict, inputs)
    if result.passed:
        _record(inputs, edited, result, attempt.dtype).write(folder)
        write_card(result, folder)
    else:
        shutil.rmtree(folder)
    if inputs.options.method == "distil" and "kept" in verdict.failed:
        verdict = replace(verdict, notes=(DISTILLED_TOO_LITTLE, *verdict.notes))
    facts = Knowledge(evidence.baseline).facts_taught
    about = about_run(inputs, edited if result.passed else None, facts)
    return replace(result, verdict=verdict, about=about)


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
