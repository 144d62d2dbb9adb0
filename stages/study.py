"""What one study's adapters are taught, and where its rows and adapters lie."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from stages.settings import BASE, params, profile, read_json


@dataclass(frozen=True)
class Study:
    name: str

    @property
    def seed(self) -> int:
        return params()["seed"]

    @property
    def settings(self) -> dict[str, Any]:
        return profile()["studies"][self.name]

    @property
    def data(self) -> Path:
        return Path("data", self.name)

    @property
    def models(self) -> Path:
        return Path("models", self.name)

    @property
    def base_model(self) -> str:
        name = profile()["model"]["name"]
        return BASE.as_posix() if name == "tiny" else name

    @property
    def revision(self) -> str | None:
        """That which the stage base-model fetched."""
        return read_json(BASE / "source.json")["revision"]

    @property
    def prompt(self) -> str | None:
        """A pattern that takes the place of the chat template, as published adapters need."""
        return self.settings.get("prompt")

    def rows(self, side: str, purpose: str) -> Path:
        return self.data / f"{side}_{purpose}.jsonl"
