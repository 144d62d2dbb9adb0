"""Print Syn-2Cap's verdict. Not a stage: it also speaks when DVC had nothing to do."""

from dataclasses import replace

from carve.report.terminal import print_result
from carve.results import Result
from stages.removal import Removal
from stages.settings import read_json, run


def main() -> None:
    removal = Removal.named("syn2cap")
    result = Result.from_json(read_json(removal.work / "gated/result.json"))
    out = removal.out if result.passed else None
    print_result(replace(result, out=out, report=removal.reports / "report.html"))
    print(f"\nTo repeat the edit by hand:\n\n.venv/bin/{removal.command()}")


if __name__ == "__main__":
    run(main)
