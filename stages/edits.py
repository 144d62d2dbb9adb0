"""One method on one case, and what its stages hand on."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from carve.gate.evidence import Evidence, Tuning
from carve.gate.result import Scores
from carve.results import Attempt, Recipe, Step
from stages.removal import Case, Removal
from stages.settings import params, read_json, write_json

OURS = "auto"
CONTROLS = ("input", "reference")
RELEARNED = TypeAdapter(tuple[Tuning, dict[str, Scores]])
"""The gate's fine-tuning, and the scores after each further attack."""


@dataclass(frozen=True)
class Edit:
    case: Case
    method: str

    @classmethod
    def named(cls, name: str) -> Edit:
        case, method = name.split("/")
        return cls(Case.named(case), method)

    @classmethod
    def of(cls, case: str) -> list[Edit]:
        others = (name for name, entry in params()["baselines"].items() if entry["case"] == case)
        return list(map(cls.named, (f"{case}/{OURS}", *others)))

    @property
    def name(self) -> str:
        return f"{self.case.name}/{self.method}"

    @property
    def folder(self) -> Path:
        return Path("models/edits", self.name)

    @property
    def observed(self) -> Path:
        return self.folder / "observed"

    def removal(self) -> Removal:
        removal = Removal.named(self.case.name)
        return removal if self.method in CONTROLS else removal.with_options(method=self.method)


def observed_folder(removal: Removal) -> Path:
    """Of our own method."""
    return removal.work / "observed" if removal.own else Edit.of(removal.name)[0].observed


def write_attempt(attempt: Attempt, folder: Path) -> None:
    """The adapter lies in `folder`/adapter."""
    write_json(folder / "attempt.json", attempt.to_json())
    if attempt.evidence:
        (folder / "evidence.json").write_bytes(attempt.evidence.to_json())


def read_attempt(folder: Path) -> Attempt:
    attempt, evidence = Attempt.from_json(read_json(folder / "attempt.json")), None
    if (folder / "evidence.json").exists():
        evidence = read_evidence(folder)
    return replace(attempt, evidence=evidence)


def read_evidence(folder: Path) -> Evidence:
    return Evidence.read(folder / "evidence.json")


def read_recipe(steps: list[dict[str, dict[str, Any]]]) -> Recipe:
    return tuple(Step(method, settings) for step in steps for method, settings in step.items())
