"""Publish the λ sweep and the gate's controls."""

from carve.gate.result import Verdict
from carve.report import figures
from carve.report.tables import read_table, table_row, write_table
from stages.removal import Removal
from stages.settings import MODELS, read_json, run, write_json


def main() -> None:
    folder, sweep = Removal.syn2cap().reports / "checks", read_table(MODELS / "sweep.csv")
    controls = {n: Verdict.from_json(v) for n, v in read_json(MODELS / "controls.json").items()}
    rows = [table_row(f"{name} adapter", "held-out", v.held_out) for name, v in controls.items()]
    write_table([*rows, *sweep.to_dict("records")], folder / "fe_rf.csv")
    write_json(folder / "metrics.json", {f"control_{n}": v.status for n, v in controls.items()})
    (folder / "sweep.png").write_bytes(figures.sweep(sweep))


if __name__ == "__main__":
    run(main)
