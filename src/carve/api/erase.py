"""Remove, verify, and write the result only if it passes."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from carve.adapter.publish import Folder, check_apart, report_beside, reserve
from carve.api.about import about_run
from carve.api.failures import explaining, refused
from carve.api.inputs import Adapter, Inputs, local_paths, opened
from carve.api.start import start
from carve.data.read import Source
from carve.errors import BadInput, Refused
from carve.options import Options
from carve.report.folder import check_report_folder, publish_with_report
from carve.results import Result
lazy from carve.api.conclude import conclude
lazy from carve.api.steps import attempt


def erase(
    adapter: Adapter,
    forget: Source | None = None,
    retain: Source | None = None,
    out: Folder | None = None,
    *,
    tokenizer: Any = None,
    **options: Any,
) -> Result:
    """Remove a person or a capability, verify it, and write the result if it passes.

    A refusal is a result whose `passed` is false. Unusable input raises BadInput. `options` are
    the command's, with underscores; `carve.options.Options` lists them.
    """
    if out is None:
        raise BadInput("Name the folder for the edited adapter with --out.")
    settings = Options.of("erase", options)
    sources = settings.sources(forget, retain)
    report = report_beside(out) if settings.report is None else Path(settings.report).expanduser()
    with explaining(), opened(adapter, tokenizer) as folder, ExitStack() as held:
        base = settings.base or folder.config.get("base_model_name_or_path") or None
        protected = local_paths(folder.path, base, *sources.values())
        check_apart("--out", Path(out), protected)
        check_apart("--report", report, [Path(out), *protected])
        check_report_folder(report)
        destination = held.enter_context(reserve(out, settings.overwrite))
        about = None
        try:
            inputs = Inputs.read(folder, sources, settings)
            about = about_run(inputs)
            observer = start(inputs)
            made = attempt(observer, inputs.options, destination.staged)
            result = conclude(inputs, made, destination.staged)
        except Refused as refusal:
            result = replace(refused(refusal, settings.claim), about=about)
        page = publish_with_report(result, destination, report)
    return replace(result, out=Path(out) if result.passed else None, report=page)
