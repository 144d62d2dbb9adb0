"""Several methods on one split, under one gate."""

import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from carve.adapter.publish import check_apart
from carve.api.failures import explaining
from carve.api.inputs import Adapter, Inputs, local_paths, opened
from carve.api.start import start
from carve.data.read import Source
from carve.errors import BadInput
from carve.options import Options
from carve.progress import log
from carve.report.folder import check_report_folder, write_report
from carve.results import Comparison
lazy from carve.api.conclude import conclude
lazy from carve.api.steps import search_for, settle, spectrum_of
lazy from carve.report.tables import verdict_rows, write_table
lazy from carve.search.tasks import task_for

TABLE = "compare.csv"


def compare(
    adapter: Adapter,
    forget: Source | None = None,
    retain: Source | None = None,
    *,
    tokenizer: Any = None,
    **options: Any,
) -> Comparison:
    """Run every method on the same split, and show one table.

    No adapter is kept. Raises Refused where no method could get a verdict.
    """
    settings = Options.of("compare", options)
    names, sources = dict.fromkeys(settings.methods), settings.sources(forget, retain)
    reports = None if settings.report is None else Path(settings.report).expanduser()
    with explaining(), opened(adapter, tokenizer) as folder:
        if reports:
            check_apart("--report", reports, local_paths(folder.path, *sources.values()))
            _check_table(reports / TABLE)
            for name in names:
                check_report_folder(reports / name)
        inputs = Inputs.read(folder, sources, settings)
        observer = start(inputs)

        spectrum = spectrum_of(task_for(observer, settings.seed))
        found = Comparison({}, {}, reports and reports / TABLE)
        for name in names:
            log.info("Method: %s", name)
            began, chosen = time.perf_counter(), replace(inputs.options, method=name)
            search = search_for(observer, spectrum, chosen).run()
            with TemporaryDirectory(prefix="carve-") as scratch:
                attempt = settle(search, made := Path(scratch, "adapter"))
                found.results[name] = conclude(replace(inputs, options=chosen), attempt, made)
            found.seconds[name] = time.perf_counter() - began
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

    rows = (row for name, r in found.results.items() for row in verdict_rows(name, r.verdict))
    write_table(rows, path)
