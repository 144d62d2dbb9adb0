"""Apply one method to one case. The adapter and its scores are kept whatever the verdict."""

import argparse
from pathlib import Path

from carve.adapter.folder import open_adapter
from carve.progress import log
from carve.report.terminal import headline
from carve.results import Result
from stages.edit_state import resumed_search
from stages.listed_edits import Edit
from stages.settings import read_lines, run, write_json
lazy from carve.api.steps import gate, settle
lazy from carve.engine.models import Models
lazy from carve.search.registry import apply_recipe
lazy from carve.search.trials import Trials
lazy from studies.benchmarks.tofu_metrics import measure

TOFU_PARTS = {
    "forget": "A",
    "retain": "B",
    "Real Authors": "real_authors",
    "World Facts": "world_facts",
}


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("name")
    edit = Edit.named(parser.parse_args().name)
    search = resumed_search(edit.removal())
    result = _apply(edit, search, edit.folder / "adapter")
    log.info("%s", headline(result.verdict))
    if edit.case.study.benchmark == "tofu":
        write_json(edit.folder / "tofu.json", _tofu_measures(edit, search.observer.models))
    write_json(edit.folder / "result.json", result.to_json())


def _apply(edit: Edit, search: Trials, folder: Path) -> Result:

    observer, removal = search.observer, edit.removal()
    controls = {"input": Path(removal.adapter), "reference": edit.case.reference}
    if edit.method in controls:
        control = open_adapter(controls[edit.method])
        return gate(observer, control.write_copy(control.tensors(), folder), removal.options)
    if edit.winner:
        search.resume([], edit.winner, apply_recipe(search.task, edit.winner))
        return settle(search, folder)
    return settle(search.run(), folder)


def _tofu_measures(edit: Edit, models: Models) -> dict[str, dict[str, list[float]]]:

    runner, rows = models.load(open_adapter(edit.folder / "adapter")), edit.case.study.rows
    return {
        part: measure(runner, models.encoder, part, read_lines(rows(side, "truth")))
        for part, side in TOFU_PARTS.items()
    }


if __name__ == "__main__":
    run(main)
