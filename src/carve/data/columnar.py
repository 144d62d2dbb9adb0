"""Records from Parquet files, and from the datasets library's folders and hub."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

lazy import pyarrow
lazy from pyarrow import ipc
lazy from pyarrow.parquet import ParquetFile

from carve.data.limits import require_size
from carve.data.tables import Records
from carve.errors import BadInput, first_line

BATCH_ROWS = 16
"""Few, since one stored value can stand for thousands of rows."""


def parquet_records(path: Path) -> Records:

    def batches() -> Iterator[Any]:
        file = ParquetFile(path)
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        columns = [group.column(n) for group in groups for n in range(group.num_columns)]
        require_size(str(path), sum(c.total_uncompressed_size + c.num_values for c in columns))
        size = 0
        for batch in file.iter_batches(BATCH_ROWS):
            require_size(str(path), size := size + batch.nbytes)
        yield from file.iter_batches(1024)

    return _records(path, batches(), "Parquet file")


def saved_records(folder: Path) -> Records:
    """What `save_to_disk` wrote. Of several splits, the one called train."""

    folder = folder / "train" if (folder / "train/state.json").is_file() else folder
    if not (folder / "state.json").is_file():
        splits = ", ".join(sorted(found.parent.name for found in folder.glob("*/state.json")))
        hint = f"Pass one of its splits: {splits}." if splits else "Pass a file."
        raise BadInput(f"{folder} is a folder, and not one that save_to_disk wrote. {hint}")

    def batches() -> Iterator[Any]:
        listed = json.loads((folder / "state.json").read_bytes())["_data_files"]
        files = [folder / entry["filename"] for entry in listed]
        require_size(str(folder), sum(file.stat().st_size for file in files))
        for file in files:
            yield from ipc.open_stream(file)

    return _records(folder, batches(), "data set")


def _records(path: Path, batches: Iterable[Any], kind: str) -> Records:

    try:
        records = (record for batch in batches for record in batch.to_pylist())
        yield from ((f"{path}, row {n}", record) for n, record in enumerate(records, 1))
    except BadInput:
        raise
    except (pyarrow.ArrowException, OSError, ValueError, KeyError, TypeError) as error:
        raise BadInput(f"{path} is not a readable {kind}: {first_line(error)}") from error


def hub_records(source: str) -> Records:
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
