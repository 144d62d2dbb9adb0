"""Publish an adapter that passed. After a refusal, the one promoted earlier stays."""

import shutil
from pathlib import Path

from carve.adapter.folder import RECORD
from carve.adapter.publish import report_beside, reserve
from carve.errors import BadInput, Refused
from carve.progress import log
from carve.report.folder import write_report
from carve.results import Result
from stages.removal import Removal
from stages.settings import read_json, run


def check_promotable(out: Path) -> None:
    if out.is_file() or (out.is_dir() and any(out.iterdir()) and not (out / RECORD).is_file()):
        raise BadInput(f"{out} exists and CARVE did not write it, so it is not replaced.")


def main() -> None:
    removal = Removal.from_command_line()
    result = Result.from_json(read_json(removal.work / "gated/result.json"))
    if removal.own:
        log.info("Report: %s", write_report(result, report_beside(removal.out)))
    if not result.passed:
        raise Refused(result.verdict.reason)
    check_promotable(removal.out)
    with reserve(removal.out, replace=True) as destination:
        staged = destination.scratch / "adapter"
        shutil.copytree(removal.work / "gated/adapter", staged, copy_function=shutil.copyfile)
        destination.publish(staged)
    log.info("Adapter: %s", removal.out)


if __name__ == "__main__":
    run(main)
