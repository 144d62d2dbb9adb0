"""Edit and examine a user's adapter. A refusal is handed on, as far as the report."""

from carve.api.start import start
from carve.errors import Refused
from stages.edits import observed_folder, write_attempt
from stages.removal import Removal
from stages.settings import run, write_json
lazy from carve.api.steps import attempt


def main(name: str) -> None:
    removal = Removal.named(name)
    folder = observed_folder(removal)
    try:
        inputs = removal.inputs()
        observer = start(inputs)
    except Refused as refusal:
        write_json(folder / "refused.json", str(refusal))
        return
    write_attempt(attempt(observer, inputs.options, folder / "adapter"), folder)


if __name__ == "__main__":
    run(main)
