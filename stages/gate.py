"""Give the verdict. It exits 0 on a refusal too: DVC keeps no output of a failed stage."""

import shutil

from carve.api.conclude import conclude
from carve.api.failures import refused
from carve.errors import Refused
from carve.progress import log
from carve.report.terminal import headline
from stages.edits import observed_folder, read_attempt
from stages.removal import Removal
from stages.settings import read_json, run, write_json


def main(name: str) -> None:
    removal = Removal.named(name).for_the_verdict()
    observed, gated = observed_folder(removal), removal.work / "gated"
    if (reason := observed / "refused.json").exists():
        result = refused(Refused(read_json(reason)), removal.options.claim)
    else:
        shutil.copytree(observed, gated, copy_function=shutil.copyfile)
        result = conclude(removal.inputs(), read_attempt(gated), gated / "adapter")
    log.info("%s", headline(result.verdict))
    write_json(gated / "result.json", result.to_json())


if __name__ == "__main__":
    run(main)
