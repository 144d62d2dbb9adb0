"""The paper's hard cut at each λ. These rows are reported, and choose nothing."""

from itertools import product

from carve.progress import log
from carve.report.tables import table_row, write_table
from stages.edit_state import held_out_scores, measured, refusal
from stages.removal import Removal
from stages.settings import MODELS, profile, run
lazy from carve.edit.inner import inner_cut
lazy from carve.search.tasks import task_for

PROJECTORS = {"inner cut": False, "printed projector": True}


def main() -> None:
    removal, settings, rows = Removal.syn2cap(), profile()["sweep"], []
    if not refusal(removal):
        observer = measured(removal)
        task = task_for(observer, removal.options.seed)
        for (name, printed), threshold in product(PROJECTORS.items(), settings["thresholds"]):
            log.info("%s at λ ≥ %s", name, threshold)
            inner_cut(task, task.adapter.original, threshold, None, printed, settings["modules"])
            rows.append(table_row(name, "held-out", held_out_scores(observer), threshold))
    write_table(rows, MODELS / "sweep.csv")


if __name__ == "__main__":
    run(main)
