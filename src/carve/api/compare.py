"""Several methods on one split, under one gate."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from carve.adapter.publish import Folder, check_apart
from carve.api.failures import explaining
from carve.api.inputs import Adapter, Inputs, local_paths, opened
from carve.api.start import start_job
from carve.data.read import Source
from carve.data.sets import EARLIER, NAMES
from carve.errors import BadInput
from carve.options import Options
from carve.progress import log
from carve.report.folder import check_report_folder, write_report
from carve.results import Comparison
from carve.search.plans import COMPARED

TABLE = "compare.csv"


def compare(
    adapter: Adapter,
    forget: Source,
    retain: Source,
    *,
    methods: Sequence[str] = COMPARED,
    forget_holdout: Source | None = None,
    retain_holdout: Source | None = None,
    forget_selection: Source | None = None,
    retain_selection: Source | None = None,
    still_forgotten: Source | None = None,
    report: Folder | None = None,
    tokenizer: Any = None,
    **options: Any,
) -> Comparison:
    """What `erase` would give with each method. No adapter is kept.

    Raises Refused where no method could get a verdict.
    """
    if "method" in options or isinstance(methods, str) or not methods:
        raise BadInput("Name the methods in a list, as in methods=['auto', 'npo'].")
    settings = Options(**options)
    names = dict.fromkeys(replace(settings, method=name).method for name in methods)
    given = (forget, forget_selection, forget_holdout, retain, retain_selection, retain_holdout)
    sources = dict(zip(NAMES, given, strict=True)) | {EARLIER: still_forgotten}
    reports = None if report is None else Path(report).expanduser()
    with explaining(), opened(adapter, tokenizer) as folder:
        if reports:
            check_apart("--report", reports, local_paths(folder.path, *sources.values()))
            _check_table(reports / TABLE)
            for name in names:
                check_report_folder(reports / name)
        inputs = Inputs.read(folder, sources, settings)
        job = start_job(inputs)
        spectrum = job.spectrum(job.task)
        found = Comparison({}, {}, reports and reports / TABLE)
        for name in names:
            log.info("Method: %s", name)
            start = time.perf_counter()
            with TemporaryDirectory(prefix="carve-") as scratch:
                found.results[name] = job.erase(spectrum, Path(scratch, "adapter"), name)
            found.seconds[name] = time.perf_counter() - start
            # After each method, so that an interrupted comparison keeps what it has.
            if reports:
                page = write_report(found.results[name], reports / name)
                found.results[name] = replace(found.results[name], report=page)
                _write_table(found, reports / TABLE)
    return found


def _check_table(path: Path) -> None:
    if path.exists() and not path.read_bytes().startswith(b"method,threshold,rows,FE,"):
        raise BadInput(f"{path} exists and CARVE did not write it. Choose another --report.")


def _write_table(found: Comparison, path: Path) -> None:
    from carve.report.tables import verdict_rows, write_table

    rows = (row for name, r in found.results.items() for row in verdict_rows(name, r.verdict))
    write_table(rows, path)
