"""Write a study's rows."""

import json
from collections.abc import Callable

from stages.settings import run
from stages.study import Study
from studies.benchmarks import customers, five_w, skills, syn2cap, tofu
from studies.benchmarks.sources import Files, Row

BENCHMARKS: dict[str, Callable[..., Files]] = {
    "syn2cap": syn2cap.generate,
    "tofu": tofu.generate,
    "5wbench": five_w.generate,
    "skills": skills.generate,
    "customers": customers.generate,
}


def main(name: str) -> None:
    study = Study(name)
    files = BENCHMARKS[name](study.seed, **study.settings["data"])
    if name == "syn2cap":
        files["A", "unseen"] = syn2cap.unseen(study.seed)
    study.data.mkdir(parents=True, exist_ok=True)
    for part, rows in files.items():
        shown = (_prompted(row, study.prompt) if study.prompt else row for row in rows)
        study.rows(*part).write_text("".join(f"{json.dumps(row)}\n" for row in shown), "utf-8")


def _prompted(row: Row, pattern: str) -> Row:
    asked = {"question": pattern.format(row["question"])}
    if "rewordings" in row:
        return row | asked | {"rewordings": list(map(pattern.format, row["rewordings"]))}
    return row | asked


if __name__ == "__main__":
    run(main)
