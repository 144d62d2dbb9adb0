"""Print Syn-2Cap's verdict. Not a stage: it also speaks when DVC had nothing to do."""

from dataclasses import replace

from carve.report.terminal import print_result
from carve.results import Result
from stages.settings import read_json, run
from stages.study import Study


def main() -> None:
    study = Study.syn2cap()
    result = Result.from_json(read_json(study.work / "gated/result.json"))
    out = study.out if result.passed else None
    print_result(replace(result, out=out, report=study.reports / "report.html"))
    print(f"\nTo repeat the edit by hand:\n\n.venv/bin/{study.command()}")


if __name__ == "__main__":
    run(main)
