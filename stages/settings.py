"""params.yaml, and how a stage starts and ends."""

import json
import os
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from carve.engine.process import prepare
from carve.errors import BadInput, CarveError, Refused
from carve.progress import show_steps

PARAMS = Path("params.yaml")
BASE = Path("models/base")

_parsed = cache(yaml.safe_load)


def params() -> dict[str, Any]:
    """Shared between callers, so copy what you change."""
    return _parsed(PARAMS.read_text(encoding="utf-8"))


def profile() -> dict[str, Any]:
    settings = params()
    return settings["profiles"][settings["profile"]]


def read_json(path: Path) -> Any:
    if not path.is_file():
        raise BadInput(f"{path} is missing. Run the stages before this one with `dvc repro`.")
    return json.loads(path.read_text(encoding="utf-8"))


def read_lines(path: Path) -> list[Any]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def write_json(path: Path, content: Any) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content, indent=1, allow_nan=False) + "\n", encoding="utf-8")


def run(stage: Callable[..., None]) -> None:
    """With the words that follow the module's name in dvc.yaml."""
    prepare()
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    show_steps()
    try:
        stage(*sys.argv[1:])
    except CarveError as error:
        print(f"{'Refused' if isinstance(error, Refused) else 'Error'}: {error}", file=sys.stderr)
        sys.exit(error.exit_code)
