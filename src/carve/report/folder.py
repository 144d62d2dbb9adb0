"""The report folder. It quotes probes and answers, so it lies beside the output and never in it."""

from __future__ import annotations

import json
from pathlib import Path

from carve.errors import BadInput
from carve.results import Result

PAGE = "report.html"
DATA = "report.json"


def check_report_folder(folder: Path) -> None:
    ours = (folder / DATA).is_file() and (folder / ".gitignore").is_file()
    names = {path.name for path in folder.iterdir()} if folder.is_dir() else set()
    if folder.is_file() or (not ours and names & {PAGE, DATA}):
        raise BadInput(f"A report in {folder} would replace other files. Choose another --report.")


def write_report(result: Result, folder: Path) -> Path:
    from carve.report.page import render_page

    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / ".gitignore").exists():
        (folder / ".gitignore").write_text(f"/{PAGE}\n/{DATA}\n", encoding="utf-8")
    stored = json.dumps(result.to_json(), indent=1, ensure_ascii=False, allow_nan=False)
    for name, text in ((DATA, stored), (PAGE, render_page(result))):
        partial = folder / f".{name}.partial"
        try:
            partial.write_text(text, encoding="utf-8")
            partial.replace(folder / name)
        finally:
            partial.unlink(missing_ok=True)
    return folder / PAGE
