"""Test the gate itself: the input adapter must fail, and one that never knew A should pass."""

from dataclasses import asdict

from carve.adapter.folder import open_adapter
from carve.errors import CarveError
from carve.progress import log
from stages.edit_state import measured, refusal
from stages.removal import Removal
from stages.settings import MODELS, run, write_json
lazy from carve.api.steps import gate


def main() -> None:
    removal, verdicts = Removal.syn2cap(), {}
    if not refusal(removal):
        observer = measured(removal)
        for name, folder in (("input", removal.adapter), ("retrained", MODELS / "B")):
            verdicts[name] = gate(observer, open_adapter(folder), removal.options).verdict
            log.info("The %s adapter: %s", name, verdicts[name].status)
        if verdicts["input"].passed:
            raise CarveError("The unedited adapter passes the gate. Tighten gate in params.yaml.")
    write_json(MODELS / "controls.json", {name: asdict(v) for name, v in verdicts.items()})


if __name__ == "__main__":
    run(main)
