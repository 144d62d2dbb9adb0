"""The verbs. Torch is imported only once the input has passed every check that needs no model."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from carve.errors import CarveError, Refused, first_line
from carve.gate.result import Verdict
from carve.inputs import Adapter, Inputs, local_paths, opened
from carve.options import Options
from carve.output import check_apart, report_beside, reserve
from carve.probes.read import Source
from carve.probes.sets import NAMES, ProbeSets
from carve.probes.split import Side, Split
from carve.record import Record
from carve.report.folder import check_report_folder, write_report
from carve.results import Result, Spectrum

Folder = str | os.PathLike[str]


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
    report = report_beside(out) if report is None else Path(report).expanduser()
    with _explaining(), opened(adapter, tokenizer) as folder, ExitStack() as held:
        base = settings.base or folder.config.get("base_model_name_or_path") or None
        protected = local_paths(folder.path, base, *given)
        check_apart("--out", Path(out), protected)
        check_apart("--report", report, [Path(out), *protected])
        check_report_folder(report)
        destination = held.enter_context(reserve(out, overwrite))
        staged = destination.scratch / "adapter"
        try:
            inputs = Inputs.read(folder, dict(zip(NAMES, given, strict=True)), settings)
            inputs.require_base()
            inputs.require_enough_rows()
            from carve.job import Job

            job = Job(inputs)
            search = job.search(job.spectrum(job.bench))
            search.cut()
            search.repair()
            result = job.conclude(search, staged)
        except Refused as refusal:
            result = refused(refusal, settings.claim)
        page = write_report(result, report)
        if result.passed:
            destination.publish(staged)
    return replace(result, out=Path(out) if result.passed else None, report=page)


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
    report: Folder | None = None,
    tokenizer: Any = None,
    **options: Any,
) -> Result:
    """The gate alone, for any tool's output. The claim defaults to the one in its carve.json."""
    given = (forget, forget_selection, forget_holdout, retain, retain_selection, retain_holdout)
    with (
        _explaining(),
        opened(edited) as after,
        opened(original, tokenizer) as before,
    ):
        record = Record.read(after.path)
        recorded = {"claim": record.claim, "raw_prompts": record.raw_prompts} if record else {}
        settings = Options(**recorded | options)
        if report is not None:
            report = Path(report).expanduser()
            check_apart("--report", report, local_paths(after.path, before.path, *given))
            check_report_folder(report)
        try:
            probes = ProbeSets.read(dict(zip(NAMES, given, strict=True)), settings.columns)
            if record:
                record.require_unchanged(after, before)
            inputs = Inputs(before, probes, _known_split(probes, record, settings.claim), settings)
            inputs.require_base()
            inputs.require_enough_rows()
            from carve.job import Job

            verdict, rows = Job(inputs).judge(after)
            result = Result(verdict, rows=rows)
        except Refused as refusal:
            result = refused(refusal, settings.claim)
        return replace(result, report=None if report is None else write_report(result, report))


def inspect(
    adapter: Adapter, forget: Source, retain: Source, *, tokenizer: Any = None, **options: Any
) -> Spectrum:
    """The spectrum of every module, on the rows that `erase` would fit."""
    with _explaining(), opened(adapter, tokenizer) as folder:
        inputs = Inputs.read(folder, {"forget": forget, "retain": retain}, Options(**options))
        inputs.require_base()
        from carve.job import Job

        job = Job(inputs)
        return job.spectrum(job.workbench(inputs.split.forget.fit, inputs.split.retain.fit))


def refused(refusal: Refused, claim: str) -> Result:
    return Result(Verdict("refused", str(refusal), claim))


def _known_split(probes: ProbeSets, record: Record | None, claim: str) -> Split:
    """Rows are held out only if a holdout file or a matching carve.json says so."""
    if (
        record
        and record.probes == probes.hashes()
        and record.claim == claim
        and not record.refitted
    ):
        return probes.split(claim, record.seed)

    def as_given(name: str, side: Side) -> Side:
        return Side(side.listed, [], [], side.held_out if f"{name}_holdout" in probes.rows else [])

    return Split(*(as_given(*named) for named in probes.split(claim, 0).sides().items()))


@contextmanager
def _explaining() -> Iterator[None]:
    """Name the machine's own failures as plainly as bad input."""
    try:
        yield
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        raise CarveError(f"{place}{error.strerror or error}. No adapter was written.") from error
    except FloatingPointError as error:
        raise CarveError(f"{error} If the model runs in float16, try --dtype float32.") from error
    except (RuntimeError, MemoryError) as error:
        from carve.model.hardware import out_of_memory

        if not out_of_memory(error):
            raise
        raise CarveError(f"Out of memory, at the smallest batch: {first_line(error)}") from error
