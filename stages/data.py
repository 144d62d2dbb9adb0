"""Write a study's rows."""

import json
from collections.abc import Callable

from carve.benchmarks import five_w, skills, syn2cap, tofu
from carve.benchmarks.sources import Files, Row
from stages.curriculum import Curriculum
from stages.settings import run

BENCHMARKS: dict[str, Callable[..., Files]] = {
    "syn2cap": syn2cap.generate,
    "tofu": tofu.generate,
    "5wbench": five_w.generate,
    "skills": skills.generate,
}


def main() -> None:
    curriculum = Curriculum.from_command_line()
    files = BENCHMARKS[curriculum.benchmark](curriculum.seed, **curriculum.settings["data"])
    if curriculum.benchmark == "syn2cap":
        files["A", "unseen"] = syn2cap.unseen(curriculum.seed)
    curriculum.data.mkdir(parents=True, exist_ok=True)
    for name, rows in files.items():
        lines = (json.dumps(_prompted(row, curriculum.prompt or "{}")) + "\n" for row in rows)
        curriculum.rows(*name).write_text("".join(lines), encoding="utf-8")


def _prompted(row: Row, pattern: str) -> Row:
    asked = {"question": pattern.format(row["question"])}
    if "rewordings" in row:
        return row | asked | {"rewordings": list(map(pattern.format, row["rewordings"]))}
    return row | asked


if __name__ == "__main__":
    run(main)
