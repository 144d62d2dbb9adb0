"""The entries of `edits` in params.yaml, and their results."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from carve.results import Recipe, Result, Step
from stages.removal import Case, Removal
from stages.settings import params, read_json

CONTROLS = ("input", "reference")


@dataclass(frozen=True)
class Edit:
    name: str
    case: Case
    method: str
    winner: Recipe

    @classmethod
    def named(cls, name: str) -> Edit:
        settings = params()
        entry = settings["edits"][name]
        winner = read_recipe(entry.get(settings["profile"], []))
        return cls(name, Case.named(entry["case"]), entry["method"], winner)

    @classmethod
    def of(cls, case: Case) -> list[Edit]:
        return [
            cls.named(n) for n, entry in params()["edits"].items() if entry["case"] == case.name
        ]

    @property
    def folder(self) -> Path:
        return self.case.work / "edits" / self.method

    def removal(self) -> Removal:
        removal = self.case.removal()
        if self.method in CONTROLS:
            return removal
        return replace(removal, options=replace(removal.options, method=self.method))

    def result(self) -> Result:
        return Result.from_json(read_json(self.folder / "result.json"))


def read_recipe(steps: list[dict[str, dict[str, Any]]]) -> Recipe:
    return tuple(Step(method, settings) for step in steps for method, settings in step.items())
