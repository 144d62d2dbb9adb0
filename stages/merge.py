"""Make a study's input adapter: merge the two sides, and train the result until it knows both."""

from typing import Any

from carve.adapter.folder import open_adapter
from carve.errors import CarveError
from carve.progress import log
from stages.settings import run, write_json
from stages.study import Study
lazy from stages.training import Trainer


def main() -> None:
    study = Study.from_command_line()
    folder, settings = study.models / "merged", study.settings["restore"]
    if "adapter" in study.settings:
        published = open_adapter(study.settings["adapter"])
        published.write_copy(published.tensors(), folder)
        return

    trainer = Trainer.merged(study)
    if "accuracy" in settings:
        accuracies = _restore_to_accuracy(trainer, settings)
        write_json(study.models / "merge.json", accuracies)
    else:
        trainer.learn("AB", settings, study.seed + 1)
    trainer.save(folder)


def _restore_to_accuracy(trainer: Trainer, settings: dict[str, Any]) -> dict[str, dict[str, float]]:
    raw = {side: trainer.accuracy(side, "test") for side in "AB"}
    log.info("The raw merge scores %.2f on A and %.2f on B", *raw.values())
    for done in range(1, settings["rounds"] + 1):
        trainer.learn("AB", settings, trainer.study.seed + done)
        # The test wordings have no say in when training stops.
        if min(trainer.accuracy(side, "selection") for side in "AB") >= settings["accuracy"]:
            break
    else:
        raise CarveError(
            f"The merge still scores below {settings['accuracy']}. Raise restore.steps or "
            "restore.rounds in params.yaml."
        )
    restored = {side: trainer.accuracy(side, "test") for side in "AB"}
    log.info("The restored merge scores %.2f on A and %.2f on B", *restored.values())
    return {"raw": raw, "restored": restored}


if __name__ == "__main__":
    run(main)
