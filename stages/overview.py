"""Draw every case that has a method to compare with, in one figure."""

from pathlib import Path

from carve.errors import BadInput
from carve.report.score_tables import read_scores
from carve.report.study_figures import overview
from stages.listed_edits import CONTROLS
from stages.settings import params, run
from stages.study import Case


def main() -> None:
    tables = {
        name: read_scores(Case.named(name).reports / "scores.csv") for name in params()["cases"]
    }
    edits = {name: table[~table.method.isin(CONTROLS)] for name, table in tables.items()}
    compared = {name: table for name, table in edits.items() if table.method.nunique() > 1}
    if not compared:
        raise BadInput("params.yaml: no case has two methods in `edits`, so none can be drawn.")
    Path("reports/overview.png").write_bytes(overview(compared, ("auto", "npo", "maat", "carve")))


if __name__ == "__main__":
    run(main)
