"""Which adapter the editing stages work on: Syn-2Cap's, or with `--own NAME` the user's."""

from __future__ import annotations

import argparse
import re
import shlex
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from carve.adapter.folder import open_adapter
from carve.errors import BadInput
from carve.inputs import Inputs
from carve.options import Options
from carve.probes.sets import NAMES
from stages.settings import DATA, MODELS, params, profile

REQUIRED = ("adapter", "forget", "retain", "out")


@dataclass(frozen=True)
class Study:
    adapter: str
    sources: dict[str, str]
    options: Options
    work: Path
    reports: Path
    out: Path
    own: bool

    @classmethod
    def from_command_line(cls) -> Study:
        parser = argparse.ArgumentParser()
        parser.add_argument("--own", metavar="NAME")
        name = parser.parse_args().own
        return cls.syn2cap() if name is None else cls.named(name)

    @classmethod
    def syn2cap(cls) -> Study:
        purposes = {"": "fit", "_selection": "selection", "_holdout": "test"}
        sources = {
            side + part: f"{DATA.as_posix()}/{company}_{purpose}.jsonl"
            for side, company in (("forget", "A"), ("retain", "B"))
            for part, purpose in purposes.items()
        }
        # The test rows ask the fitted facts in new wordings, which is what `facts` claims.
        options = _options(claim="facts", dtype=profile()["model"]["dtype"], **profile()["edit"])
        adapter = (MODELS / "merged").as_posix()
        return cls(
            adapter, sources, options, MODELS, Path("reports/syn2cap"), MODELS / "erased", False
        )

    @classmethod
    def named(cls, name: str) -> Study:
        if not re.fullmatch(r"\w[\w-]*", name):
            raise BadInput(f"params.yaml: the name own.{name} may hold letters, digits, - and _.")
        entry = {k: v for k, v in (params()["own"].get(name) or {}).items() if v is not None}
        known = {*REQUIRED, *NAMES, *(field.name for field in fields(Options))}
        if missing := [key for key in REQUIRED if key not in entry]:
            raise BadInput(f"params.yaml: own.{name} needs {', '.join(missing)}.")
        if unknown := sorted(entry.keys() - known):
            raise BadInput(f"params.yaml: own.{name} has unknown keys: {', '.join(unknown)}.")
        adapter, out = str(entry.pop("adapter")), Path(str(entry.pop("out"))).expanduser()
        sources = {key: str(entry.pop(key)) for key in NAMES if key in entry}
        work, reports = Path("models/own", name), Path("reports/own", name)
        return cls(adapter, sources, _options(**entry), work, reports, out, True)

    def inputs(self) -> Inputs:
        inputs = Inputs.read(open_adapter(self.adapter), self.sources, self.options)
        inputs.require_base()
        inputs.require_enough_rows()
        return inputs

    def command(self) -> str:
        """The same edit, by hand."""
        changed = {
            field.name: value
            for field in fields(Options)
            if (value := getattr(self.options, field.name)) != field.default
        }
        words = ["carve", "erase", self.adapter]
        for name, value in (self.sources | changed | {"out": f"{self.out}-by-hand"}).items():
            words += [f"--{name.replace('_', '-')}", *([] if value is True else [str(value)])]
        return shlex.join(words)


def _options(**settings: Any) -> Options:
    return Options(**{"seed": params()["seed"], **params()["gate"], **settings})
