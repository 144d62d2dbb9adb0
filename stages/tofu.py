"""Measure one adapter on the rows that TOFU's own metrics rest on."""

from carve.adapter.folder import open_adapter
from carve.api.start import load
from stages.edits import Edit
from stages.settings import read_lines, run, write_json
from stages.study import Study
from studies.benchmarks.tofu_metrics import measure

PARTS = {
    "forget": "A",
    "retain": "B",
    "Real Authors": "real_authors",
    "World Facts": "world_facts",
}


def main(name: str) -> None:
    edit = Edit.named(name)
    models, rows = load(edit.removal().inputs()), Study("tofu").rows
    runner = models.load(open_adapter(edit.observed / "adapter"))
    found = {
        part: measure(runner, models.encoder, part, read_lines(rows(side, "truth")))
        for part, side in PARTS.items()
    }
    write_json(edit.folder / "tofu.json", found)


if __name__ == "__main__":
    run(main)
