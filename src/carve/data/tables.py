"""Records from a table: delimited text, or a spreadsheet."""

import csv
import io
import re
import zipfile
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

lazy from openpyxl import load_workbook

from carve.data.limits import MAX_FILE_BYTES, require_size
from carve.errors import BadInput, first_line

Records = Iterator[tuple[str, Any]]
"""Each record, after the place where it stands."""

HEADER_LINES = 50
DELIMITERS = "\t,;|"


@lru_cache(maxsize=1024)
def column_name(text: str) -> str:
    return re.sub(r"[\s_-]+", "_", text.strip().casefold())


def table_records(
    text: str, source: str, questions: Collection[str], known: Collection[str]
) -> Records:
    if not (found := find_header(text, questions, known)):
        raise BadInput(
            f"{source}: none of the first {HEADER_LINES} lines is a header with one of the columns "
            f"{', '.join(questions)}. Name yours with --question-column and --answer-column."
        )
    above, delimiter = found
    csv.field_size_limit(max(csv.field_size_limit(), MAX_FILE_BYTES))
    lines = islice(io.StringIO(text), above, None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    header = [column_name(cell) for cell in next(reader)]
    for name in known:
        if header.count(name) > 1:
            raise BadInput(f"{source}, line {above + 1}: two columns are called {name!r}.")
    while True:
        where = f"{source}, line {above + reader.line_num + 1}"
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            raise BadInput(
                f"{where}: a quotation mark is out of place ({error}). Put the whole cell in "
                "quotation marks, and double those inside it."
            ) from error
        if not "".join(cells).strip() or [column_name(cell) for cell in cells] == header:
            continue
        cells += [""] * (len(header) - len(cells))
        named = max(index for index, name in enumerate(header) if name) + 1
        if "".join(cells[named:]).strip():
            raise BadInput(
                f"{where}: there are more cells than the header names. A cell that holds "
                f"{delimiter!r} must stand in quotation marks."
            )
        yield where, {name: cell for name, cell in zip(header, cells, strict=False) if name}


def find_header(
    text: str, questions: Collection[str], known: Collection[str]
) -> tuple[int, str] | None:
    """The line and the delimiter that show most known columns. Lines above it are a title."""
    best, found = 0, None
    for number, line in enumerate(islice(io.StringIO(text), HEADER_LINES)):
        for delimiter in DELIMITERS:
            with suppress(csv.Error):
                cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
                names = {column_name(cell) for cell in cells}
                if names & set(questions) and len(names & set(known)) > best:
                    best, found = len(names & set(known)), (number, delimiter)
    return found


def sheet_as_text(path: Path) -> str:
    """The workbook's one sheet that holds anything, as CSV."""

    try:
        with zipfile.ZipFile(path) as archive:
            require_size(str(path), sum(part.file_size for part in archive.infolist()))
        with closing(load_workbook(path, read_only=True, data_only=True)) as book:
            sheets = {s.title: text for s in book.worksheets if (text := _as_text(s, path))}
    except BadInput:
        raise
    except Exception as error:  # The library raises those of its zip and XML readers.
        raise BadInput(f"{path} is not a readable workbook: {first_line(error)}") from error
    if len(sheets) > 1:
        raise BadInput(f"{path} has the sheets {', '.join(sheets)}. Save the one you mean as CSV.")
    return "".join(sheets.values())


def _as_text(sheet: Any, path: Path) -> str:
    text = io.StringIO()
    sheet.reset_dimensions()
    for row in sheet.iter_rows():
        for cell in row:
            plain = cell.number_format in ("General", "0", "@") and isinstance(cell.value, int)
            if not (plain or cell.value is None or isinstance(cell.value, str)):
                raise BadInput(
                    f"{path}, cell {cell.coordinate}: a date or a formatted number does not say "
                    "how it was written. Format the column as text, or save the sheet as CSV."
                )
        csv.writer(text, lineterminator="\n").writerow(cell.value for cell in row)
        require_size(str(path), text.tell())
    return text.getvalue() if text.getvalue().strip(',"\n') else ""
