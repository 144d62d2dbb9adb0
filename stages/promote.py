"""Publish an adapter that passed. After a refusal, the one promoted earlier stays."""

import shutil
from pathlib import Path

from carve.adapter.folder import RECORD
from carve.errors import BadInput, Refused
from carve.output import report_beside, reserve
from carve.progress import log
from carve.report.folder import write_report
from carve.results import Result
from stages.settings import read_json, run
from stages.study import Study


def check_promotable(out: Path) -> None:
    if out.is_file() or (out.is_dir() and any(out.iterdir()) and not (out / RECORD).is_file()):
        raise BadInput(f"{out} exists and CARVE did not write it, so it is not replaced.")


def main() -> None:
    study = Study.from_command_line()
    result = Result.from_json(read_json(study.work / "gated/result.json"))
    if study.own:
        log.info("Report: %s", write_report(result, report_beside(study.out)))
    if not result.passed:
        raise Refused(result.verdict.reason)
    check_promotable(study.out)
    with reserve(study.out, replace=True) as destination:
        staged = destination.scratch / "adapter"
        shutil.copytree(study.work / "gated/adapter", staged, copy_function=shutil.copyfile)
        destination.publish(staged)
    log.info("Adapter: %s", study.out)


if __name__ == "__main__":
    run(main)
