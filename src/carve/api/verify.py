"""The gate alone."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

from carve.adapter.publish import check_apart
from carve.api.failures import explaining, refused
from carve.api.inputs import Adapter, Inputs, local_paths, opened
from carve.api.start import start
from carve.data.read import Source
from carve.data.sets import NAMES, ProbeSets
from carve.data.split import Split
from carve.errors import Refused
from carve.options import Options
from carve.report.folder import check_report_folder, write_report
from carve.report.record import Record
from carve.results import Result


def verify(
    edited: Adapter,
    original: Adapter,
    forget: Source,
    retain: Source,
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
        try:
            probes = ProbeSets.read(sources, settings.columns)
            if record:
                record.require_unchanged(after, before)
            split = _known_split(probes, record, settings.claim)
            observer = start(Inputs(before, probes, split, settings))
            from carve.api.steps import gate

            result = gate(observer, after, settings, bool(record and record.refitted))
        except Refused as refusal:
            result = refused(refusal, settings.claim)
        if record and not result.passed:
            notes = (*_not_taken(record, settings), *result.verdict.notes)
            result = replace(result, verdict=replace(result.verdict, notes=notes))
        return replace(result, report=None if report is None else write_report(result, report))


def _known_split(probes: ProbeSets, record: Record | None, claim: str) -> Split:
    """Rows are held out only if a holdout file or a matching carve.json says so."""
    hashes = probes.hashes()
    if (
        record
        and all(record.probes.get(name) == hashes.get(name) for name in NAMES)
        and (record.claim == "facts") == (claim == "facts")
    ):
        return probes.split(claim, record.seed)
    return probes.as_given(claim)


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
