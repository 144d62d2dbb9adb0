"""Make a study's input adapter: merge the two sides, and train the result until it knows both."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from carve.adapter.folder import open_adapter
from carve.errors import CarveError
from carve.progress import log
from stages.curriculum import Curriculum
from stages.settings import run, write_json

if TYPE_CHECKING:
    from stages.training import Pupil


def main() -> None:
    curriculum = Curriculum.from_command_line()
    folder, settings = curriculum.models / "merged", curriculum.settings["restore"]
    if "adapter" in curriculum.settings:
        published = open_adapter(curriculum.settings["adapter"])
        published.write_copy(published.tensors(), folder)
        return

    from stages.training import Pupil

    pupil = Pupil.merged(curriculum)
    if "accuracy" in settings:
        accuracies = _restore_to_accuracy(pupil, settings)
        write_json(curriculum.models / "merge.json", accuracies)
    else:
        pupil.learn("AB", settings, curriculum.seed + 1)
    pupil.save(folder)


def _restore_to_accuracy(pupil: Pupil, settings: dict[str, Any]) -> dict[str, dict[str, float]]:
    raw = {side: pupil.accuracy(side, "test") for side in "AB"}
    log.info("The raw merge scores %.2f on A and %.2f on B", *raw.values())
    for done in range(1, settings["rounds"] + 1):
        pupil.learn("AB", settings, pupil.curriculum.seed + done)
        # The test wordings have no say in when training stops.
        if min(pupil.accuracy(side, "selection") for side in "AB") >= settings["accuracy"]:
            break
    else:
        raise CarveError(
            f"The merge still scores below {settings['accuracy']}. Raise restore.steps or "
            "restore.rounds in params.yaml."
        )
    restored = {side: pupil.accuracy(side, "test") for side in "AB"}
    log.info("The restored merge scores %.2f on A and %.2f on B", *restored.values())
    return {"raw": raw, "restored": restored}


if __name__ == "__main__":
    run(main)
