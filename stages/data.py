"""Write a study's rows."""

import json
from collections.abc import Callable

from stages.settings import run
from stages.study import Study
from studies.benchmarks import five_w, skills, syn2cap, tofu
from studies.benchmarks.sources import Files, Row

BENCHMARKS: dict[str, Callable[..., Files]] = {
    "syn2cap": syn2cap.generate,
    "tofu": tofu.generate,
    "5wbench": five_w.generate,
    "skills": skills.generate,
}


def main() -> None:
    study = Study.from_command_line()
    files = BENCHMARKS[study.benchmark](study.seed, **study.settings["data"])
    if study.benchmark == "syn2cap":
        files["A", "unseen"] = syn2cap.unseen(study.seed)
    study.data.mkdir(parents=True, exist_ok=True)
    for name, rows in files.items():
        lines = (json.dumps(_prompted(row, study.prompt or "{}")) + "\n" for row in rows)
        study.rows(*name).write_text("".join(lines), encoding="utf-8")


def _prompted(row: Row, pattern: str) -> Row:
    asked = {"question": pattern.format(row["question"])}
    if "rewordings" in row:
        return row | asked | {"rewordings": list(map(pattern.format, row["rewordings"]))}
    return row | asked


if __name__ == "__main__":
    run(main)
