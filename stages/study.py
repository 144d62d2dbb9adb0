"""What one study's adapters are taught, and where its rows and adapters lie."""

import argparse
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from stages.settings import BASE, params, profile, read_json

SYN2CAP = "syn2cap"


@dataclass(frozen=True)
class Study:
    name: str
    benchmark: str
    seed: int
    settings: dict[str, Any]

    @classmethod
    def named(cls, name: str) -> Study:
        if name == SYN2CAP:
            return cls(name, name, params()["seed"], profile())
        entry = params()["studies"][name]
        seed = params()["seed"] + entry.get("seed", 0)
        settings = profile()["studies"][entry["benchmark"]]
        if "model" in entry:
            # A published adapter and its prompt belong to the profile's model.
            settings = {k: v for k, v in settings.items() if k not in ("adapter", "prompt")}
        return cls(name, entry["benchmark"], seed, settings)

    @classmethod
    def from_command_line(cls) -> Study:
        parser = argparse.ArgumentParser()
        parser.add_argument("--study", default=SYN2CAP)
        return cls.named(parser.parse_known_args()[0].study)

    @property
    def data(self) -> Path:
        return Path("data", self.name)

    @property
    def models(self) -> Path:
        return Path("models", self.name)

    @property
    def base_model(self) -> str:
        name = params()["studies"].get(self.name, {}).get("model") or profile()["model"]["name"]
        return BASE.as_posix() if name == "tiny" else name

    @property
    def revision(self) -> str | None:
        """That which the stage base-model fetched. A study's own model is pinned in params.yaml."""
        if "model" in (entry := params()["studies"].get(self.name, {})):
            return entry.get("revision")
        return read_json(BASE / "source.json")["revision"]

    @property
    def prompt(self) -> str | None:
        """A pattern that takes the place of the chat template, as published adapters need."""
        return self.settings.get("prompt")

    def rows(self, side: str, purpose: str) -> Path:
        return self.data / f"{side}_{purpose}.jsonl"
