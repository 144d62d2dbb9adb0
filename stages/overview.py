"""Draw the cases that `pictured` lists in one figure."""

from pathlib import Path

from carve.errors import BadInput
from carve.report.score_tables import read_scores
from carve.report.study_figures import overview
from stages.listed_edits import CONTROLS
from stages.settings import params, run
from stages.study import Case

NAMED = {"auto": "carve erase", "npo": "NPO", "maat": "MAAT", "carve": "the paper's cut"}


def main() -> None:
    cases = list(map(Case.named, params()["pictured"]))
    if not cases:
        raise BadInput("params.yaml: `pictured` must list at least one case.")
    tables = {case.name: read_scores(case.reports / "scores.csv") for case in cases}
    edits = {name: table[~table.method.isin(CONTROLS)] for name, table in tables.items()}
    Path("reports/overview.png").write_bytes(overview(edits, NAMED))


if __name__ == "__main__":
    run(main)
