"""Score the paper's cuts, and draw them."""

from pathlib import Path

from carve.gate.evidence import Evidence
from carve.gate.result import Scores
from carve.gate.scoring.knowledge import Knowledge
from carve.gate.scoring.scores import Scorer
from carve.gate.scoring.thresholds import Thresholds
from carve.report import figures
from carve.report.tables import read_table, table_row, write_table
from stages.settings import read_json, run
from studies.figures import bars
from studies.score_tables import write_scores


def main(case: str) -> None:
    index = read_json(Path("models", case, "ablation/index.json"))
    folder, scores = Path("reports/cases", case, "ablation"), dict[str, dict[str, Scores]]()
    for merge, files in index["merges"].items():
        for name, file in files.items():
            scores.setdefault(name, {})[merge] = _held_out_scores(file)
    table = write_scores(scores, folder / "scores.csv")
    columns = [(merge, score) for merge in index["merges"] for score in ("FE", "RF")]
    (folder / "bars.png").write_bytes(bars(table, columns))

    rows = []
    for name, file in index["sweep"].items():
        projector, threshold = name.split()
        rows.append(table_row(projector, "held-out", _held_out_scores(file), float(threshold)))
    write_table(rows, folder / "sweep.csv")
    (folder / "sweep.png").write_bytes(figures.sweep(read_table(folder / "sweep.csv")))


def _held_out_scores(file: str) -> Scores:
    evidence = Evidence.read(file)
    scorer, split = (
        Scorer(Knowledge(evidence.baseline), evidence, Thresholds()),
        evidence.baseline.split,
    )
    return scorer.forgetting(split.forget.held_out) | scorer.keeping(split.retain.held_out)


if __name__ == "__main__":
    run(main)
