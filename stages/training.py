"""Teach and examine Syn-2Cap's adapters."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from carve.gate.observe import observe
from carve.gate.text import hit
from carve.model.encode import Encoder
from carve.model.load import load_base, load_tokenizer
from carve.model.runner import Runner
from carve.model.train import shuffled, train
from carve.probes.read import read_probes
from carve.probes.row import Probe
from carve.progress import log
from stages.settings import DATA, base_model, profile


def load() -> tuple[Any, Encoder]:
    base = load_base(base_model(), None, "auto", profile()["model"]["dtype"])
    return base, Encoder(load_tokenizer(base_model(), None), base)


class Pupil:
    """A PEFT model whose adapter is called "default"."""

    def __init__(self, model: Any, encoder: Encoder) -> None:
        self.model, self.encoder, self.runner = model.eval(), encoder, Runner(model)

    def learn(self, sides: str, settings: dict[str, Any], seed: int) -> None:
        probes = [probe for side in sides for probe in _rows(side, "train")]
        examples = [self.encoder.closed(self.encoder.encode(p, p.answers[0])) for p in probes]
        factors = [p for name, p in self.model.named_parameters() if ".lora_" in name]
        batches = shuffled(examples, settings["batch"], seed)
        log.info("Training on %s for %d steps", " and ".join(sides), settings["steps"])
        losses = train(self.runner, factors, batches, settings["steps"], settings["learning_rate"])
        log.info("The loss went from %.2f to %.3f", losses[0], losses[-1])

    def accuracy(self, side: str, purpose: str) -> float:
        seen = observe(self.runner, self.encoder, _rows(side, purpose), decode=True)
        return sum(hit(answer.text or "", p.answers) for p, answer in seen.items()) / len(seen)

    def save(self, folder: Path) -> None:
        # PEFT writes a set in hash order, which would change the file from run to run.
        config = self.model.peft_config["default"]
        config.target_modules = sorted(config.target_modules)
        self.model.save_pretrained(folder, save_embedding_layers=False)
        (folder / "README.md").unlink(missing_ok=True)


def _rows(side: str, purpose: str) -> list[Probe]:
    return read_probes(DATA / f"{side}_{purpose}.jsonl", purpose)
