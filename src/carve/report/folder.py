"""The report folder. It quotes probes and answers, so it lies beside the output and never in it."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from carve.adapter.folder import RECORD
from carve.adapter.publish import Destination
from carve.errors import BadInput
from carve.results import CERTIFICATE, Result
lazy from carve.report.certificate import render_certificate
lazy from carve.report.page import render_page

PAGE = "report.html"
DATA = "report.json"
EVIDENCE = "evidence.json"
IGNORE = ".gitignore"
REFUSED = "refused"
"""The subfolder for a refusal, where the folder's own report belongs to an adapter that passed."""
MARKS = {PAGE: b"<title>CARVE: ", DATA: b'"format_version"', EVIDENCE: b'{"baseline":{"split":'}
IGNORED = [f"/{name}" for name in MARKS]
MARKS[CERTIFICATE] = MARKS[PAGE]


def check_report_folder(folder: Path) -> None:
    for place in (folder, folder / REFUSED):
        taken = [name for name in (*MARKS, IGNORE) if not _replaceable(place / name)]
        if taken or place.is_file():
            raise BadInput(
                f"A report in {place} would replace files that CARVE did not write: "
                f"{', '.join(taken) or place.name}. Choose another --report."
            )


def write_report(result: Result, folder: Path) -> Path:
    with _report(result, folder):
        return folder / PAGE


def publish_with_report(result: Result, destination: Destination, folder: Path) -> Path:
    """The report in `folder` stays that of the adapter at the destination."""
    if not result.passed:
        in_use = (destination.path / RECORD).is_file() and _holds_a_pass(folder)
        return write_report(result, folder / REFUSED if in_use else folder)
    with _report(result, folder):
        destination.publish()
    for name in (*MARKS, IGNORE):
        (folder / REFUSED / name).unlink(missing_ok=True)
    with suppress(OSError):  # It is not there, or the user keeps something in it.
        (folder / REFUSED).rmdir()
    return folder / PAGE


@contextmanager
def _report(result: Result, folder: Path) -> Iterator[None]:
    """The files take their names only if the block ends well."""

    check_report_folder(folder)
    stored = json.dumps(result.to_json(), indent=1, ensure_ascii=False, allow_nan=False)
    contents = {IGNORE: "\n".join(IGNORED) + "\n", DATA: stored, PAGE: render_page(result)}
    if result.evidence:
        contents[EVIDENCE] = result.evidence.to_json().decode()
    if result.passed and result.about:
        contents[CERTIFICATE] = render_certificate(result)
    partial = {name: folder / f".{name}.partial" for name in contents}
    folder.mkdir(parents=True, exist_ok=True)
    try:
        for name, text in contents.items():
            partial[name].write_text(text, encoding="utf-8")
        yield
        for name in (EVIDENCE, CERTIFICATE):
            (folder / name).unlink(missing_ok=True)
        for name, path in partial.items():
            path.replace(folder / name)
    finally:
        for path in partial.values():
            path.unlink(missing_ok=True)


def _replaceable(path: Path) -> bool:
    if not path.is_file() or path.is_symlink():
        return not (path.exists() or path.is_symlink())
    if path.name == IGNORE:
        return set(path.read_bytes().split()) <= {pattern.encode() for pattern in IGNORED}
    with path.open("rb") as file:
        start = file.read(1024)
    return MARKS[path.name] in start and (path.name != DATA or b'"verdict"' in start)


def _holds_a_pass(folder: Path) -> bool:
    with suppress(OSError, ValueError, KeyError, TypeError):
        return json.loads((folder / DATA).read_bytes())["verdict"]["status"] != "refused"
    return False
