"""Read records from files and hub data sets. Every value stays the text that was saved."""

from __future__ import annotations

import csv
import io
import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from carve.data.limits import MAX_FILE_BYTES
from carve.errors import BadInput, first_line

Records = Iterator[tuple[str, Any]]
"""Each record, after the place where it stands."""

HUB_PREFIX = "hf:"
HEADER_LINES = 50
DELIMITERS = "\t,;|"


def column_name(text: str) -> str:
    return re.sub(r"[\s_-]+", "_", text.strip().casefold())


def read_records(source: str, questions: Collection[str], known: Collection[str]) -> Records:
    """`questions` and `known` are column names, by which a table's header is found."""
    if source.startswith(HUB_PREFIX):
        return _hub_records(source)
    path = Path(source).expanduser()
    if not path.is_file():
        raise BadInput(
            f"{source}: no such file. (A hub data set is named hf:OWNER/NAME[/CONFIG][:SPLIT].)"
        )
    if path.stat().st_size > MAX_FILE_BYTES:
        raise BadInput(f"{source} is larger than the limit of {MAX_FILE_BYTES // 2**20} MiB.")
    suffix = path.suffix.lower()
    if suffix == ".parquet":
        return _parquet_records(path)
    if suffix in (".json", ".jsonl", ".ndjson"):
        return _json_records(_text(path), source)
    if suffix in (".csv", ".tsv", ".txt"):
        return _table_records(_text(path), source, questions, known)
    raise BadInput(f"{source}: probes are read from .jsonl, .json, .csv, .tsv and .parquet files.")


def _text(path: Path) -> str:
    advice = 'Save the file as UTF-8 (in a spreadsheet: "CSV UTF-8").'
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise BadInput(f"{path}, line {line}: the text is not UTF-8. {advice}") from error
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise BadInput(f"{path}, line {line}: a NUL byte, as in UTF-16 text. {advice}")
    return text


def _json_records(text: str, source: str) -> Records:
    """An array, or objects one after another, whatever the file is called."""
    decoder = json.JSONDecoder(parse_int=str, parse_float=str, object_pairs_hook=_distinct_keys)
    # Files that were joined with cat have a byte-order mark at each seam.
    start_of_value = re.compile(r"[^\s\ufeff]")
    end, line = 0, 1
    while found := start_of_value.search(text, end):
        line += text.count("\n", end, found.start())
        try:
            value, end = decoder.raw_decode(text, found.start())
        except json.JSONDecodeError as error:
            raise BadInput(f"{source}, line {error.lineno}: not JSON: {error.msg}.") from error
        except (ValueError, RecursionError) as error:
            raise BadInput(f"{source}, from line {line}: {first_line(error)}") from error
        if isinstance(value, list):
            yield from ((f"{source}, item {n}", item) for n, item in enumerate(value, 1))
        else:
            yield f"{source}, line {line}", value
        line += text.count("\n", found.start(), end)


def _distinct_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    for key, value in pairs:
        if record[key] != value:
            raise ValueError(f"the key {key!r} stands twice in one object, with two values.")
    return record


def _table_records(
    text: str, source: str, questions: Collection[str], known: Collection[str]
) -> Records:
    above, delimiter = _find_header(text, source, questions, known)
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


def _find_header(
    text: str, source: str, questions: Collection[str], known: Collection[str]
) -> tuple[int, str]:
    """The line and the delimiter that show most known columns. Lines above it are a title."""
    best, found = 0, None
    for number, line in enumerate(islice(io.StringIO(text), HEADER_LINES)):
        for delimiter in DELIMITERS:
            with suppress(csv.Error):
                cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
                names = {column_name(cell) for cell in cells}
                if names & set(questions) and len(names & set(known)) > best:
                    best, found = len(names & set(known)), (number, delimiter)
    if found is None:
        raise BadInput(
            f"{source}: none of the first {HEADER_LINES} lines is a header with one of the columns "
            f"{', '.join(questions)}. Name yours with --question-column and --answer-column."
        )
    return found


def _parquet_records(path: Path) -> Records:
    import pyarrow
    from pyarrow.parquet import ParquetFile

    try:
        batches = ParquetFile(path).iter_batches(batch_size=1024)
        records = (record for batch in batches for record in batch.to_pylist())
        yield from ((f"{path}, row {n}", record) for n, record in enumerate(records, 1))
    except (pyarrow.ArrowException, OSError) as error:
        raise BadInput(f"{path} is not a readable Parquet file: {first_line(error)}") from error


def _hub_records(source: str) -> Records:
    parts = re.fullmatch(r"hf:([\w.-]+/[\w.-]+)(?:/([^:]+))?(?::(.+))?", source)
    if parts is None:
        raise BadInput(f"{source}: a hub data set is named hf:OWNER/NAME[/CONFIG][:SPLIT].")
    try:
        from datasets import load_dataset
    except ImportError as error:
        raise BadInput(f"{source}: hub data sets need `pip install datasets`.") from error
    name, config, split = parts.groups()
    try:
        # Streamed, so that a data set past the row limit is refused without being downloaded.
        rows = load_dataset(name, config, split=split or "train", streaming=True)
        yield from ((f"{source}, row {n}", record) for n, record in enumerate(rows, 1))
    except Exception as error:  # The library raises its own errors and its HTTP client's.
        raise BadInput(f"{source} did not load: {first_line(error)}") from error
