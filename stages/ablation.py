"""The paper's cuts on the raw linear merge, on `cat` and on the restored merge."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from carve.api.start import load
from carve.edit.task import Task
from carve.gate.result import Scores
from carve.observe.baseline import observe_baseline
from carve.observe.observer import Observer
from carve.progress import log
from carve.search.registry import apply_recipe
from stages.edit_state import held_out_scores
from stages.listed_edits import read_recipe
from stages.removal import Removal
from stages.settings import params, run
from stages.study import SYN2CAP, Study
from stages.training import Trainer
from studies.figures import bars
from studies.score_tables import write_scores


def main() -> None:
    removal, settings = Removal.syn2cap(), params()["ablation"]
    merges = {"restored": _ablate(removal, settings["cuts"] | settings["baselines"])}
    for combination in ("linear", "cat"):
        with TemporaryDirectory() as folder:
            Trainer.merged(Study.named(SYN2CAP), combination).save(Path(folder))
            merges[combination] = _ablate(replace(removal, adapter=folder), settings["cuts"])
    scores = {
        name: {merge: found[name] for merge, found in merges.items() if name in found}
        for name in merges["restored"]
    }
    table = write_scores(scores, removal.reports / "ablation/scores.csv")
    columns = [(merge, score) for merge in merges for score in ("FE", "RF")]
    (removal.reports / "ablation/bars.png").write_bytes(bars(table, columns))


def _ablate(removal: Removal, recipes: Mapping[str, Any]) -> dict[str, Scores]:
    inputs, found = removal.inputs(), {}
    models, split = load(inputs), inputs.split
    task = Task.of(models, split.forget.fit, split.retain.fit, removal.options.seed)
    # A raw merge may know too little for a verdict, and is scored all the same.
    observer = Observer(models, observe_baseline(models, split.only_held_out()))
    for name, steps in recipes.items():
        log.info("%s", name)
        models.adapter.load(apply_recipe(task, read_recipe(steps)))
        found[name] = held_out_scores(observer)
    return found


if __name__ == "__main__":
    run(main)
