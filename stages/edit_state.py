"""What one editing stage hands to the next. A refusal is handed on too, as far as the report."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

from carve.adapter.folder import open_adapter
from carve.api.start import start
from carve.errors import Refused
from carve.gate.result import Scores
from carve.gate.thresholds import Thresholds
from carve.results import Spectrum, Step, Trial
from stages.removal import Removal
from stages.settings import read_json, write_json
lazy from carve.api.steps import search_for
lazy from carve.gate.evidence import Baseline
lazy from carve.gate.scores import Scorer
lazy from carve.observe.observer import Observer
lazy from carve.search.trials import Trials


def refusal(removal: Removal) -> str | None:
    return read_json(removal.work / "stats/stats.json").get("refused")


def measured(removal: Removal) -> Observer:

    if reason := refusal(removal):
        raise Refused(reason)
    return start(removal.inputs(), Baseline.read(removal.work / "stats/baseline.json"))


def held_out_scores(observer: Observer) -> Scores:
    """Of the edit that is loaded."""

    forget, retain = (side.held_out for side in observer.baseline.split.sides().values())
    scorer = Scorer(observer.known, observer.sample(forget, retain, decode=True), Thresholds())
    return scorer.forgetting(forget) | scorer.keeping(retain)


def resumed_search(removal: Removal, folder: Path | None = None) -> Trials:

    observer, stats = measured(removal), read_json(removal.work / "stats/stats.json")
    search = search_for(observer, Spectrum.from_json(stats["spectrum"]), removal.inputs().options)
    if folder is not None:
        stored = read_json(folder / "trials.json")
        trials = [Trial.from_json(trial) for trial in stored["trials"]]
        recipe = tuple(Step(**step) for step in stored["chosen"])
        search.resume(trials, recipe, open_adapter(folder / "adapter").tensors())
    return search


def continue_search(source: str | None, step: Callable[[Trials], None], target: str) -> None:
    removal = Removal.from_command_line()
    stored = {}
    if not refusal(removal):
        search = resumed_search(removal, removal.work / source if source else None)
        step(search)
        search.observer.models.write(search.factors, removal.work / target / "adapter")
        stored = {
            "trials": list(map(asdict, search.trials)),
            "chosen": list(map(asdict, search.recipe)),
        }
    write_json(removal.work / target / "trials.json", stored)
