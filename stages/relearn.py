"""Fine-tune an edited adapter as the gate does, and run the further attacks that are listed."""

from carve.adapter.folder import open_adapter
from carve.data.read import read_probes
from carve.errors import BadInput
from carve.gate.result import Scores
from carve.observe.attacks import attack
from carve.observe.attacks.relearning import RATE, relearn_all
from carve.observe.attacks.target import Target
from carve.observe.examine import with_tuning
from stages.edits import RELEARNED, Edit, read_evidence
from stages.measured import measured
from stages.settings import params, profile, run


def main(name: str) -> None:
    edit = Edit.named(name)
    removal, adapter = edit.removal(), open_adapter(edit.observed / "adapter")
    observer = measured(removal)
    target = Target(observer, adapter, removal.options.seed, profile()["attacked_rows"])
    attacks = _further(params()["relearned"][name], edit, target)
    tuning = with_tuning(observer, adapter, read_evidence(edit.observed), removal.options).tuning
    assert tuning is not None
    (edit.folder / "relearned.json").write_bytes(RELEARNED.dump_json((tuning, attacks)))


def _further(kind: str, edit: Edit, target: Target) -> dict[str, Scores]:
    match kind:
        case "gate":
            return {}
        case "curve":
            return {"none": target.score(target.load(), target.forget)} | relearn_all(target, RATE)
        case "audit":
            unseen = edit.case.study.rows(edit.case.forget, "unseen")
            return attack(target, read_probes(unseen, "unseen") if unseen.exists() else [], RATE)
    raise BadInput(f"params.yaml: relearned.{edit.name} must be gate, curve or audit.")


if __name__ == "__main__":
    run(main)
