"""Which adapter the editing stages work on: a case's, or one of the user's own."""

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
from stages.settings import params, profile, read_lines
from stages.study import Study

OWN = "own/"
REQUIRED = ("adapter", "out")
OPTIONS = options_of("erase").keys() - {"report", "overwrite"}
"""A stage always replaces its own output, and writes the report beside it."""
PURPOSES = {"": "fit", "_selection": "selection", "_holdout": "test"}


@dataclass(frozen=True)
class Removal:
    name: str
    adapter: str
    forget: str | None
    retain: str | None
    options: Options
    out: Path

    @classmethod
    def named(cls, name: str) -> Removal:
        """A case, or own/NAME."""
        if name.startswith(OWN):
            return cls._own(name.removeprefix(OWN))
        case = Case.named(name)
        study, files = case.study, case.files()
        forget, retain = (files.pop(side, None) for side in SIDES)
        options = Options(
            **files,
            claim=case.claim,
            dtype=profile()["model"]["dtype"],
            seed=study.seed,
            raw_prompts=bool(study.prompt),
        )
        adapter = (study.models / "merged").as_posix()
        return cls(name, adapter, forget, retain, options, Path("models", name, "erased"))

    @classmethod
    def _own(cls, name: str) -> Removal:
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
        options = Options(**{"seed": params()["seed"], **params()["gate"], **entry})
        return cls(OWN + name, adapter, forget, retain, options, Path(out).expanduser())

    @property
    def own(self) -> bool:
        return self.name.startswith(OWN)

    @property
    def work(self) -> Path:
        return Path("models", self.name)

    @property
    def reports(self) -> Path:
        return Path("reports", self.name)

    def for_the_verdict(self) -> Removal:
        """A case's edit aims at the default limits, so that a new one reruns no model."""
        return self if self.own else self.with_options(**params()["gate"])

    def with_options(self, **changes: Any) -> Removal:
        return replace(self, options=replace(self.options, **changes))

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
        return cls(name, Study(entry["study"]), entry["forget"], entry["claim"])

    @property
    def retain(self) -> str:
        return "AB".replace(self.forget, "")

    @property
    def reference(self) -> Path:
        """The adapter that was trained on retain rows only."""
        return self.study.models / self.retain

    def files(self) -> dict[str, Any]:
        """By the options that take them. Where a file is missing, CARVE makes its own choice."""
        rows = self.study.rows
        if (subjects := rows(self.forget, "subjects")).exists():
            names = [row["name"] for row in read_lines(subjects)]
            return {"data": rows("AB", "train").as_posix(), "subject": names}
        return {
            name + part: rows(side, purpose).as_posix()
            for name, side in zip(SIDES, (self.forget, self.retain), strict=True)
            for part, purpose in PURPOSES.items()
            if purpose == "fit" or rows(side, purpose).exists()
        }
