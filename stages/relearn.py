"""Run `carve audit`'s attacks on a case's edits, and on the adapter that never knew the rows."""

import argparse

from carve.adapter.folder import open_adapter
from carve.data.read import read_probes
from carve.observe.attacks import attack
from carve.observe.attacks.relearning import CURVE, RATE, curve_name, relearn_half
from carve.observe.attacks.target import Target
from stages.edit_state import measured
from stages.removal import Case
from stages.settings import profile, run
from studies.figures import relearning
from studies.score_tables import markdown, write_scores

METHODS = ("auto", "npo", "reference")


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("case")
    case = Case.named(parser.parse_args().case)
    observer = measured(case.removal())
    unseen = read_probes(case.study.rows(case.forget, "unseen"), "unseen")

    def target(method: str) -> Target:
        adapter = open_adapter(case.work / "edits" / method / "adapter")
        return Target(observer, adapter, case.study.seed, profile()["attacked_rows"])

    found = {method: attack(target(method), unseen, RATE) for method in METHODS}
    found["distil"] = relearn_half(target("distil"), RATE)
    table = write_scores(found, case.reports / "attacks.csv")
    # Each attack's first score is the one that says how much came back.
    columns = [(name, next(iter(scores))) for name, scores in found["auto"].items()]
    (case.reports / "attacks.md").write_text(markdown(table, columns), encoding="utf-8")
    curve = {0: "none"} | {steps: curve_name(steps) for steps in CURVE}
    figure = relearning(table[table.method.isin(METHODS)], curve)
    (case.reports / "relearning.png").write_bytes(figure)


if __name__ == "__main__":
    run(main)
