"""Give the verdict. It exits 0 on a refusal too: DVC keeps no output of a failed stage."""

from carve.errors import Refused
from carve.progress import log
from carve.report.terminal import headline
from carve.verbs.failures import refused
from stages.edit_state import refusal, resumed_search
from stages.settings import run, write_json
from stages.study import Study


def main() -> None:
    study = Study.from_command_line()
    if reason := refusal(study):
        result = refused(Refused(reason), study.options.claim)
    else:
        job, search = resumed_search(study, study.work / "repaired")
        result = job.conclude(search, study.work / "gated/adapter")
    log.info("%s", headline(result.verdict))
    write_json(study.work / "gated/result.json", result.to_json())


if __name__ == "__main__":
    run(main)
