"""Apply one other method to one case. A control's adapter is taken as it is."""

from carve.adapter.folder import open_adapter
from stages.edits import CONTROLS, Edit, read_recipe
from stages.settings import params, run
lazy from carve.search.registry import apply_recipe
lazy from stages.measured import hand_on, resumed_search


def main(name: str) -> None:
    edit, entry = Edit.named(name), params()["baselines"][name]
    folder = edit.folder / "edited"
    if edit.method in CONTROLS:
        control = open_adapter(entry["source"])
        control.write_copy(control.tensors(), folder / "adapter")
        return
    search = resumed_search(edit.removal())
    if winner := read_recipe(entry.get(params()["profile"], [])):
        search.resume([], winner, apply_recipe(search.task, winner))
    else:
        search.run()
    hand_on(search, folder)


if __name__ == "__main__":
    run(main)
