"""Draw the cases that `pictured` lists in one figure."""

from pathlib import Path

from carve.errors import BadInput
from stages.listed_edits import CONTROLS
from stages.removal import Case
from stages.settings import params, run
from studies.figures import overview
from studies.score_tables import read_scores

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
