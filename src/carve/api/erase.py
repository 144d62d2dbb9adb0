"""Remove, verify, and write the result only if it passes."""

from __future__ import annotations

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from carve.adapter.publish import Folder, check_apart, report_beside, reserve
from carve.api.failures import explaining, refused
from carve.api.inputs import Adapter, Inputs, local_paths, opened
from carve.api.start import start_job
from carve.data.read import Source
from carve.data.sets import EARLIER, NAMES
from carve.errors import Refused
from carve.options import Options
from carve.report.folder import check_report_folder, write_report
from carve.results import Result


def erase(
    adapter: Adapter,
    forget: Source,
    retain: Source,
    out: Folder,
    *,
    forget_holdout: Source | None = None,
    retain_holdout: Source | None = None,
    forget_selection: Source | None = None,
    retain_selection: Source | None = None,
    still_forgotten: Source | None = None,
    report: Folder | None = None,
    overwrite: bool = False,
    tokenizer: Any = None,
    **options: Any,
) -> Result:
    """Remove the forget rows' capability, and write `out` only if the gate passes.

    A refusal is a result whose `passed` is false. Unusable input raises BadInput. `options` are
    the fields of `carve.options.Options`.
    """
    settings = Options(**options)
    given = (forget, forget_selection, forget_holdout, retain, retain_selection, retain_holdout)
    sources = dict(zip(NAMES, given, strict=True)) | {EARLIER: still_forgotten}
    report = report_beside(out) if report is None else Path(report).expanduser()
    with explaining(), opened(adapter, tokenizer) as folder, ExitStack() as held:
        base = settings.base or folder.config.get("base_model_name_or_path") or None
        protected = local_paths(folder.path, base, *sources.values())
        check_apart("--out", Path(out), protected)
        check_apart("--report", report, [Path(out), *protected])
        check_report_folder(report)
        destination = held.enter_context(reserve(out, overwrite))
        staged = destination.scratch / "adapter"
        try:
            inputs = Inputs.read(folder, sources, settings)
            job = start_job(inputs)
            result = job.erase(job.spectrum(job.task), staged)
        except Refused as refusal:
            result = refused(refusal, settings.claim)
        page = write_report(result, report)
        if result.passed:
            destination.publish(staged)
    return replace(result, out=Path(out) if result.passed else None, report=page)
