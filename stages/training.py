"""Teach, merge and examine a study's adapters."""

import math
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, PeftModel, get_peft_model

from carve.data.read import read_probes
from carve.data.row import Probe
from carve.engine.encode import Encoder
from carve.engine.load import load_base, load_tokenizer
from carve.engine.runner import Runner
from carve.engine.train import shuffled, train
from carve.gate.text import hit
from carve.observe.answers import observe
from carve.progress import log
from stages.settings import profile
from stages.study import Study


class Trainer:
    """A PEFT model whose adapter is called "default"."""

    def __init__(self, model: Any, study: Study) -> None:
        self.model, self.study, self.runner = model.eval(), study, Runner(model)
        tokenizer = load_tokenizer(study.base_model, study.revision)
        self.encoder = Encoder(tokenizer, self.runner.model, use_template=not study.prompt)

    @classmethod
    def untaught(cls, study: Study, seed: int) -> Trainer:
        base, lora = _base(study), study.settings["lora"]
        torch.manual_seed(seed)
        config = LoraConfig(
            r=lora["rank"],
            lora_alpha=lora["alpha"],
            target_modules=lora["modules"],
            task_type="CAUSAL_LM",
        )
        return cls(get_peft_model(base, config), study)

    @classmethod
    def merged(cls, study: Study, combination: str = "linear") -> Trainer:
        # Not "A" and "B": PEFT looks for an adapter's name in its keys, which hold lora_A, lora_B.
        parts = ["first", "second"]
        base = _base(study)
        model = PeftModel.from_pretrained(base, study.models / "A", adapter_name=parts[0])
        model.load_adapter(study.models / "B", adapter_name=parts[1])
        model.add_weighted_adapter(parts, [0.5, 0.5], "default", combination_type=combination)
        model.set_adapter("default")
        for name in parts:
            model.delete_adapter(name)
        return cls(model, study)

    def learn(self, sides: str, settings: dict[str, Any], seed: int) -> None:
        """`settings` give the length in `steps` or in `epochs`."""
        probes = [probe for side in sides for probe in self._rows(side, "train")]
        examples = [self.encoder.closed(self.encoder.encode(p, p.answers[0])) for p in probes]
        factors = [p for name, p in self.model.named_parameters() if ".lora_" in name]
        size = settings["batch"]
        steps = settings.get("steps") or math.ceil(settings["epochs"] * len(examples) / size)
        log.info("Training on %s for %d steps", " and ".join(sides), steps)
        batches = shuffled(examples, size, seed)
        losses = train(self.runner, factors, batches, steps, settings["learning_rate"])
        log.info("The loss went from %.2f to %.3f", losses[0], losses[-1])

    def accuracy(self, side: str, purpose: str) -> float:
        seen = observe(self.runner, self.encoder, self._rows(side, purpose), decode=True)
        return sum(hit(answer.text or "", p.answers) for p, answer in seen.items()) / len(seen)

    def save(self, folder: Path) -> None:
        # PEFT writes a set in hash order, which would change the file from run to run.
        config = self.model.peft_config["default"]
        config.revision = self.study.revision
        config.target_modules = sorted(config.target_modules)
        self.model.save_pretrained(folder, save_embedding_layers=False)
        (folder / "README.md").unlink(missing_ok=True)

    def _rows(self, side: str, purpose: str) -> list[Probe]:
        rows = read_probes(self.study.rows(side, purpose), purpose)
        return [asked for row in rows for asked in row.wordings()]


def _base(study: Study) -> Any:
    return load_base(study.base_model, study.revision, "auto", profile()["model"]["dtype"])
