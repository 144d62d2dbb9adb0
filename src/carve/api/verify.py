"""The gate alone."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

from carve.adapter.publish import Folder, check_apart
from carve.api.failures import explaining, refused
from carve.api.inputs import Adapter, Inputs, local_paths, opened
from carve.api.start import start_job
from carve.data.read import Source
from carve.data.sets import EARLIER, NAMES, ProbeSets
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
    forget_holdout: Source | None = None,
    retain_holdout: Source | None = None,
    forget_selection: Source | None = None,
    retain_selection: Source | None = None,
    still_forgotten: Source | None = None,
    report: Folder | None = None,
    tokenizer: Any = None,
    **options: Any,
) -> Result:
    """The gate alone, for any tool's output. The claim defaults to the one in its carve.json."""
    given = (forget, forget_selection, forget_holdout, retain, retain_selection, retain_holdout)
    sources = dict(zip(NAMES, given, strict=True)) | {EARLIER: still_forgotten}
    with (
        explaining(),
        opened(edited) as after,
        opened(original, tokenizer) as before,
    ):
        record = Record.read(after.path)
        if record:
            recorded = {"claim": record.claim, "raw_prompts": record.raw_prompts}
            options = recorded | {"durable": record.durable} | options
        settings = Options(**options)
        if report is not None:
            report = Path(report).expanduser()
            check_apart("--report", report, local_paths(after.path, before.path, *sources.values()))
            check_report_folder(report)
        try:
            probes = ProbeSets.read(sources, settings.columns)
            if record:
                record.require_unchanged(after, before)
            inputs = Inputs(before, probes, _known_split(probes, record, settings.claim), settings)
            verdict, rows = start_job(inputs).judge(after)
            result = Result(verdict, rows=rows)
        except Refused as refusal:
            result = refused(refusal, settings.claim)
        return replace(result, report=None if report is None else write_report(result, report))


def _known_split(probes: ProbeSets, record: Record | None, claim: str) -> Split:
    """Rows are held out only if a holdout file or a matching carve.json says so."""
    hashes = probes.hashes()
    if (
        record
        and all(record.probes.get(name) == hashes.get(name) for name in NAMES)
        and record.claim == claim
        and not record.refitted
    ):
        return probes.split(claim, record.seed)
    return probes.as_given(claim)
