"""Make a study's input adapter: merge the two sides, and train the result until it knows both."""

from carve.adapter.folder import open_adapter
from carve.errors import CarveError
from carve.progress import log
from stages.settings import run, write_json
from stages.study import Study
from stages.training import Trainer


def main(name: str) -> None:
    study, accuracies = Study(name), {}
    if "adapter" in study.settings:
        published = open_adapter(study.settings["adapter"])
        published.write_copy(published.tensors(), study.models / "merged")
    else:
        trainer = Trainer.merged(study)
        accuracies["raw"] = _tested(trainer, "raw")
        _restore(trainer)
        accuracies["restored"] = _tested(trainer, "restored")
        trainer.save(study.models / "merged")
    write_json(study.models / "merge.json", accuracies)


def _restore(trainer: Trainer) -> None:
    settings = trainer.study.settings["restore"]
    wanted = settings.get("accuracy")
    for done in range(1, settings.get("rounds", 1) + 1):
        trainer.learn("AB", settings, trainer.study.seed + done)
        # The test wordings have no say in when training stops.
        if not wanted or min(trainer.accuracy(side, "selection") for side in "AB") >= wanted:
            return
    raise CarveError(
        f"The merge still scores below {wanted}. Raise restore.steps or restore.rounds in "
        "params.yaml."
    )


def _tested(trainer: Trainer, state: str) -> dict[str, float]:
    found = {side: trainer.accuracy(side, "test") for side in "AB"}
    log.info("The %s merge scores %.2f on A and %.2f on B", state, *found.values())
    return found


if __name__ == "__main__":
    run(main)
