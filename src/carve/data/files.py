"""Read records from files and hub data sets. Every value stays the text that was saved."""

import gzip
import json
import re
import zlib
from collections.abc import Collection
from functools import partial
from pathlib import Path
from typing import IO, Any

from carve.data.columnar import hub_records, parquet_records, saved_records
from carve.data.limits import MAX_ROW_BYTES, require_size
from carve.data.tables import Records, find_header, sheet_as_text, table_records
from carve.errors import BadInput, first_line

HUB_PREFIX = "hf:"
JSON = (".json", ".jsonl", ".ndjson")
TABLES = (".csv", ".tsv", ".txt")


def read_records(source: str, questions: Collection[str], known: Collection[str]) -> Records:
    """`questions` and `known` are column names, by which a table's header is found."""
    if source.startswith(HUB_PREFIX):
        return hub_records(source)
    path = Path(source).expanduser()
    if path.is_dir():
        return saved_records(path)
    if not path.is_file():
        raise BadInput(
            f"{source}: no such file. (A hub data set is named hf:OWNER/NAME[/CONFIG][:SPLIT].)"
        )
    require_size(source, path.stat().st_size)
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix == ".parquet":
        return parquet_records(path)
    if suffix == ".xlsx":
        return table_records(sheet_as_text(path), source, questions, known)
    if suffix in JSON:
        return _json_records(_text(path, row_ends=(b"}", b"\n")), source)
    if suffix not in TABLES:
        raise BadInput(
            f"{source}: rows are read from .jsonl, .json, .csv, .tsv and .txt files, also with "
            ".gz, and from .xlsx and .parquet files."
        )
    text = _text(path, row_ends=(b"\n", b"\r"))
    if suffix == ".txt" and not find_header(text, questions, known):
        lines = enumerate(text.split("\n"), 1)
        return ((f"{source}, line {n}", line) for n, line in lines if line.strip())
    return table_records(text, source, questions, known)


def _text(path: Path, row_ends: tuple[bytes, ...]) -> str:
    advice = 'Save the file as UTF-8 (in a spreadsheet: "CSV UTF-8").'
    opened: Any = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opened(path, "rb") as file:
            _check_sizes(file, str(path), row_ends)
        with opened(path, "rt", encoding="utf-8-sig") as file:
            text = file.read()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise BadInput(f"{path}, line {line}: the text is not UTF-8. {advice}") from error
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise BadInput(f"{path} is not a whole gzip file: {first_line(error)}") from error
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise BadInput(f"{path}, line {line}: a NUL byte, as in UTF-16 text. {advice}")
    return text


def _check_sizes(file: IO[bytes], source: str, row_ends: tuple[bytes, ...]) -> None:
    """Block by block, so that a refusal takes no memory."""
    for block in iter(partial(file.read, MAX_ROW_BYTES), b""):
        require_size(source, file.tell())
        if len(block) == MAX_ROW_BYTES and not any(end in block for end in row_ends):
            raise BadInput(f"{source} has a row past the limit of {MAX_ROW_BYTES // 2**20} MiB.")


def _json_records(text: str, source: str) -> Records:
    """An array, or objects one after another, whatever the file is called."""
    # pandas writes NaN for an empty cell.
    decoder = json.JSONDecoder(
        parse_int=str,
        parse_float=str,
        parse_constant=lambda name: None if name == "NaN" else name,
        object_pairs_hook=_distinct_keys,
    )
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
