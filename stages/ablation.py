"""The paper's cuts: at each λ on the restored merge, and on the raw `linear` and `cat` merges."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from carve.api.start import load
from carve.edit.task import Task
from carve.observe.baseline import observe_baseline
from carve.observe.observer import Observer
from carve.progress import log
from carve.results import Recipe, Step, describe
from carve.search.registry import apply_recipe
from stages.edits import read_recipe
from stages.measured import measured
from stages.removal import Case, Removal
from stages.settings import params, run, write_json
from stages.training import Trainer

PROJECTORS: dict[str, dict[str, bool]] = {"corrected": {}, "printed": {"printed": True}}


def main(case: str) -> None:
    removal, settings = Removal.named(case), params()["ablation"]
    folder = removal.work / "ablation"
    raw, restored = (
        {name: read_recipe(steps) for name, steps in settings[merge].items()}
        for merge in ("raw", "restored")
    )
    swept = {
        f"{name} {threshold}": (Step("inner-cut", {"threshold": threshold, **how}),)
        for name, how in PROJECTORS.items()
        for threshold in settings["sweep"]
    }
    files = _cut(removal, measured(removal), restored | swept, folder / "restored")
    merges = {"restored": {name: files[name] for name in restored}}
    for combination in ("linear", "cat"):
        with TemporaryDirectory() as merged:
            Trainer.merged(Case.named(case).study, combination).save(Path(merged))
            inputs = replace(removal, adapter=merged).inputs()
            models = load(inputs)
            # A raw merge may know too little for a verdict, and is scored all the same.
            observer = Observer(models, observe_baseline(models, inputs.split.only_held_out()))
            merges[combination] = _cut(removal, observer, raw, folder / combination)
    write_json(folder / "index.json", {"merges": merges, "sweep": {n: files[n] for n in swept}})


def _cut(
    removal: Removal, observer: Observer, recipes: Mapping[str, Recipe], folder: Path
) -> dict[str, str]:
    """Returns where each name's evidence lies. A recipe under two names runs once."""
    models, split, files = observer.models, removal.inputs().split, dict[str, Path]()
    task = Task.of(models, split.forget.fit, split.retain.fit, removal.options.seed)
    folder.mkdir(parents=True)
    for recipe in recipes.values():
        if (described := describe(recipe)) not in files:
            log.info("%s: %s", folder.name, described)
            models.adapter.load(apply_recipe(task, recipe))
            evidence = observer.sample(split.forget.held_out, split.retain.held_out, decode=True)
            files[described] = folder / f"{len(files)}.json"
            files[described].write_bytes(evidence.to_json())
    return {name: files[describe(recipe)].as_posix() for name, recipe in recipes.items()}


if __name__ == "__main__":
    run(main)
