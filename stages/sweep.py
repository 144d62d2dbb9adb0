"""The paper's hard cut at each λ. These rows are reported, and choose nothing."""

from itertools import product

from carve.progress import log
from carve.report.tables import table_row, write_table
from stages.edit_state import measured_job, refusal
from stages.removal import Removal
from stages.settings import MODELS, profile, run

PROJECTORS = {"inner cut": False, "printed projector": True}


def main() -> None:
    removal, settings, rows = Removal.syn2cap(), profile()["sweep"], []
    if not refusal(removal):
        from carve.edit.inner import inner_cut

        job, _ = measured_job(removal)
        for (name, printed), threshold in product(PROJECTORS.items(), settings["thresholds"]):
            log.info("%s at λ ≥ %s", name, threshold)
            inner_cut(job.task, job.adapter.original, threshold, None, printed, settings["modules"])
            scores = job.gate.held_out_scores(job.runner)
            rows.append(table_row(name, "held-out", scores, threshold))
    write_table(rows, MODELS / "sweep.csv")


if __name__ == "__main__":
    run(main)
