"""Give the verdict. It exits 0 on a refusal too: DVC keeps no output of a failed stage."""

from carve.api.failures import refused
from carve.errors import Refused
from carve.progress import log
from carve.report.terminal import headline
from stages.edit_state import refusal, resumed_search
from stages.removal import Removal
from stages.settings import run, write_json
lazy from carve.api.steps import conclude


def main() -> None:
    removal = Removal.from_command_line()
    if reason := refusal(removal):
        result = refused(Refused(reason), removal.options.claim)
    else:
        search = resumed_search(removal, removal.work / "repaired")
        result = conclude(removal.inputs(), search, removal.work / "gated/adapter")
    log.info("%s", headline(result.verdict))
    write_json(removal.work / "gated/result.json", result.to_json())
    if result.evidence:
        (removal.work / "gated/evidence.json").write_bytes(result.evidence.to_json())


if __name__ == "__main__":
    run(main)
