"""Which adapter the editing stages work on: Syn-2Cap's, a `--case`'s, or the user's `--own`."""

import argparse
import re
import shlex
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from carve.adapter.folder import open_adapter
from carve.api.inputs import Inputs
from carve.data.read import Source
from carve.data.sets import NAMES, SIDES
from carve.errors import BadInput
from carve.options import Options, options_of
from stages.settings import MODELS, params, profile
from stages.study import SYN2CAP, Study

REQUIRED = ("adapter", "out")
OPTIONS = options_of("erase").keys() - {"report", "overwrite"}
"""A stage always replaces its own output, and writes the report beside it."""
WITH_SELECTION_ROWS = ("syn2cap", "skills")


@dataclass(frozen=True)
class Removal:
    adapter: str
    forget: str | None
    retain: str | None
    options: Options
    work: Path
    reports: Path
    out: Path
    own: bool

    @classmethod
    def from_command_line(cls) -> Removal:
        parser = argparse.ArgumentParser()
        parser.add_argument("--own", metavar="NAME")
        parser.add_argument("--case", metavar="NAME")
        given = parser.parse_args()
        if given.case:
            return Case.named(given.case).removal()
        return cls.syn2cap() if given.own is None else cls.named(given.own)

    @classmethod
    def syn2cap(cls) -> Removal:
        # The test rows ask the fitted facts in new wordings, which is what `facts` claims.
        removal = Case(SYN2CAP, Study.named(SYN2CAP), "A", "facts").removal()
        options, reports = replace(removal.options, **profile()["edit"]), Path("reports/syn2cap")
        return replace(
            removal, options=options, work=MODELS, reports=reports, out=MODELS / "erased"
        )

    @classmethod
    def named(cls, name: str) -> Removal:
        if not re.fullmatch(r"\w[\w-]*", name):
            raise BadInput(f"params.yaml: the name own.{name} may hold letters, digits, - and _.")
        entry = {k: v for k, v in (params()["own"].get(name) or {}).items() if v is not None}
        if missing := [key for key in REQUIRED if key not in entry]:
            raise BadInput(f"params.yaml: own.{name} needs {', '.join(missing)}.")
        if unknown := sorted(entry.keys() - {*REQUIRED, *SIDES, *OPTIONS}):
            raise BadInput(f"params.yaml: own.{name} has unknown keys: {', '.join(unknown)}.")
        adapter, out = (str(entry.pop(key)) for key in REQUIRED)
        entry |= {key: str(entry[key]) for key in (*NAMES, "data", "request_id") if key in entry}
        forget, retain = (entry.pop(side, None) for side in SIDES)
        folders = Path("models/own", name), Path("reports/own", name), Path(out).expanduser()
        return cls(adapter, forget, retain, _options(**entry), *folders, own=True)

    @property
    def sources(self) -> dict[str, Source]:
        return self.options.sources(self.forget, self.retain)

    def inputs(self) -> Inputs:
        return Inputs.read(open_adapter(self.adapter), self.sources, self.options)

    def command(self) -> str:
        """The same edit, by hand."""
        changed = {
            field.name: value
            for field in fields(Options)
            if (value := getattr(self.options, field.name)) != field.default
        }
        words = ["carve", "erase", self.adapter]
        for name, value in (self.sources | changed | {"out": f"{self.out}-by-hand"}).items():
            flag = f"--{'no-' * (value is False)}{name.replace('_', '-')}"
            for each in value if isinstance(value, list) else [value]:
                words += [flag] if isinstance(each, bool) else [flag, str(each)]
        return shlex.join(words)


@dataclass(frozen=True)
class Case:
    """One removal from a study's adapter, as `cases` in params.yaml lists it."""

    name: str
    study: Study
    forget: str
    claim: str

    @classmethod
    def named(cls, name: str) -> Case:
        cases = params()["cases"]
        if name not in cases:
            raise BadInput(f"params.yaml has no case {name!r}; choose from {', '.join(cases)}.")
        entry = cases[name]
        return cls(name, Study.named(entry["study"]), entry["forget"], entry["claim"])

    @property
    def retain(self) -> str:
        return "AB".replace(self.forget, "")

    @property
    def reference(self) -> Path:
        """The adapter that was trained on retain rows only."""
        return self.study.models / self.retain

    @property
    def work(self) -> Path:
        return Path("models/cases", self.name)

    @property
    def reports(self) -> Path:
        return Path("reports/cases", self.name)

    def removal(self) -> Removal:
        study = self.study
        purposes = {"": "fit", "_selection": "selection", "_holdout": "test"}
        files = {
            name + part: study.rows(side, purpose).as_posix()
            for name, side in (("forget", self.forget), ("retain", self.retain))
            for part, purpose in purposes.items()
            if purpose != "selection" or study.benchmark in WITH_SELECTION_ROWS
        }
        forget, retain = files.pop("forget"), files.pop("retain")
        options = _options(
            **files,
            claim=self.claim,
            dtype=profile()["model"]["dtype"],
            seed=study.seed,
            raw_prompts=bool(study.prompt),
        )
        adapter = (study.models / "merged").as_posix()
        folders = self.work, self.reports, self.work / "erased"
        return Removal(adapter, forget, retain, options, *folders, own=False)


def _options(**settings: Any) -> Options:
    return Options(**{"seed": params()["seed"], **params()["gate"], **settings})
