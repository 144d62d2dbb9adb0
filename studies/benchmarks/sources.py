"""Where the public data sets come from: their origins, or a local mirror."""

import json
import os
from pathlib import Path
from typing import Any
from urllib.request import urlopen

lazy from datasets import load_dataset

from carve.errors import BadInput, first_line

MIRROR = "CARVE_DATA_MIRROR"
TOFU = "locuslab/TOFU"
GITHUB = "https://raw.githubusercontent.com"
ORIGINS = {
    "5wbench": f"{GITHUB}/SuryanshYagnik/Machine-Unlearning/"
    "8f88117b7b6a1dcbb479af89e9d7ffc49f80c1ed/dataset/factify",
    "banking77": f"{GITHUB}/PolyAI-LDN/task-specific-datasets/"
    "57ec275d8078af65b7731c2a98be812d844a6d6b/banking_data",
    "nl2bash": f"{GITHUB}/TellinaTool/nl2bash/466c5fe873ab08c7cc0112ea1521cc6ad9c20992/data/bash",
}

Row = dict[str, Any]
Files = dict[tuple[str, str], list[Row]]
"""A study's rows, by side and purpose."""


def read_text(data_set: str, name: str) -> str:
    if mirror := os.environ.get(MIRROR):
        path = Path(mirror, data_set, name).expanduser()
        if not path.is_file():
            raise BadInput(f"{MIRROR} names a mirror that lacks {path}.")
        return path.read_text(encoding="utf-8-sig")
    address = f"{ORIGINS[data_set]}/{name}"
    try:
        with urlopen(address, timeout=60) as response:
            return response.read().decode("utf-8-sig")
    except OSError as error:
        raise _unreachable(address, error) from error


def read_tofu(configuration: str) -> list[Row]:
    if os.environ.get(MIRROR):
        lines = read_text("tofu", f"{configuration}.json").split("\n")
        return [json.loads(line) for line in lines if line.strip()]

    try:
        return list(load_dataset(TOFU, configuration, split="train"))
    except Exception as error:  # The library raises its own errors and its HTTP client's.
        raise _unreachable(TOFU, error) from error


def _unreachable(origin: str, error: Exception) -> BadInput:
    return BadInput(
        f"The download of {origin} failed: {first_line(error).rstrip('.')}. Set {MIRROR} to a "
        "folder that holds a copy; docs/studies.md gives its layout."
    )
