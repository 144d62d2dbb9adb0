"""The gate alone."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from carve.adapter.publish import check_apart
from carve.api.about import about_run
from carve.api.failures import explaining, refused
from carve.api.inputs import Adapter, Inputs, local_paths, opened
from carve.api.start import start
from carve.data.read import Source
from carve.data.split import Split
from carve.errors import Refused
from carve.options import Options
from carve.report.folder import check_report_folder, write_report
from carve.report.record import Record
from carve.results import Result
lazy from carve.api.conclude import judged
lazy from carve.observe.examine import examine


def verify(
    edited: Adapter,
    original: Adapter,
    forget: Source | None = None,
    retain: Source | None = None,
    *,
    tokenizer: Any = None,
    **options: Any,
) -> Result:
    """Run the gate alone, on any tool's output.

    The adapter's carve.json can add to the checks, and never takes from them.
    """
    with explaining(), opened(edited) as after, opened(original, tokenizer) as before:
        record = Record.read(after.path)
        settings = Options.of("verify", (record.safe_options if record else {}) | options)
        sources = settings.sources(forget, retain)
        report = None if settings.report is None else Path(settings.report).expanduser()
        if report is not None:
            check_apart("--report", report, local_paths(after.path, before.path, *sources.values()))
            check_report_folder(report)
        about = None
        try:
            inputs = Inputs.read(before, sources, settings)
            about = about_run(inputs)
            if record:
                record.require_unchanged(after, before)
            observer = start(replace(inputs, split=_known_split(inputs, record)))

            evidence = examine(observer, after, inputs.options)
            refitted = bool(record and record.refitted)
            result = judged(replace(evidence, refitted=refitted), inputs.options)
            about = about_run(inputs, after, observer.known.facts_taught)
        except Refused as refusal:
            result = refused(refusal, settings.claim)
        result = replace(result, about=about)
        if record and not result.passed:
            notes = (*_not_taken(record, settings), *result.verdict.notes)
            result = replace(result, verdict=replace(result.verdict, notes=notes))
        return replace(result, report=None if report is None else write_report(result, report))


def _known_split(inputs: Inputs, record: Record | None) -> Split:
    """Rows are held out only if a holdout file or a matching carve.json says so."""
    probes, claim = inputs.probes, inputs.options.claim
    if (
        record
        and record.is_of(probes.hashes(), inputs.adapter)
        and (record.claim == "facts") == (claim == "facts")
    ):
        return probes.split(claim, record.seed)
    # No other tool was fitted to the wordings that CARVE makes of a training file's rows.
    return inputs.split if probes.training_file and claim == "facts" else probes.as_given(claim)


def _not_taken(record: Record, settings: Options) -> list[str]:
    weaker = {
        "--claim skill": record.claim == "skill" != settings.claim,
        "--no-durable": settings.durable and not record.durable,
        "--raw-prompts": record.raw_prompts and not settings.raw_prompts,
    }
    return [
        f"carve.json is from a run with {flag}, but anyone can edit that file. If you mean it, "
        "pass it yourself."
        for flag, dropped in weaker.items()
        if dropped
    ]
