"""Question another method's adapter, or a control, as the gate does."""

import shutil

from carve.adapter.folder import open_adapter
from stages.edits import Edit
from stages.measured import measured
from stages.settings import run


def main(name: str) -> None:
    edit = Edit.named(name)
    shutil.copytree(edit.folder / "edited", edit.observed, copy_function=shutil.copyfile)
    evidence = measured(edit.removal()).everything(open_adapter(edit.observed / "adapter"))
    (edit.observed / "evidence.json").write_bytes(evidence.to_json())


if __name__ == "__main__":
    run(main)
