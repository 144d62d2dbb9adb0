"""Publish an adapter that passed. After a refusal, the one promoted earlier stays."""

import shutil
from dataclasses import replace
from pathlib import Path

from carve.adapter.folder import RECORD
from carve.adapter.publish import check_replaceable, report_beside, reserve
from carve.errors import BadInput, Refused
from carve.gate.evidence import Evidence
from carve.progress import log
from carve.report.folder import publish_with_report
from carve.results import Result
from stages.removal import Removal
from stages.settings import read_json, run


def check_promotable(out: Path) -> None:
    if out.is_file() or (out.is_dir() and any(out.iterdir()) and not (out / RECORD).is_file()):
        raise BadInput(f"{out} exists and CARVE did not write it, so it is not replaced.")
    check_replaceable(out, replace=True)


def main(name: str) -> None:
    removal = Removal.named(name)
    gated = removal.work / "gated"
    result = Result.from_json(read_json(gated / "result.json"))
    check_promotable(removal.out)
    with reserve(removal.out, replace=True) as destination:
        if result.passed:
            shutil.copytree(gated / "adapter", destination.staged, copy_function=shutil.copyfile)
        if removal.own:
            if (gated / "evidence.json").exists():
                result = replace(result, evidence=Evidence.read(gated / "evidence.json"))
            page = publish_with_report(result, destination, report_beside(removal.out))
            log.info("Report: %s", page)
        elif result.passed:
            destination.publish()
    if not result.passed:
        raise Refused(result.verdict.reason)
    log.info("Adapter: %s", removal.out)


if __name__ == "__main__":
    run(main)
