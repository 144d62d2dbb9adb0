"""Teach, merge and examine a study's adapters."""

import math
from itertools import chain
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from peft import LoraConfig, PeftModel, get_peft_model

from carve.data.columns import Columns
from carve.data.training import TrainingFile
from carve.engine.answer import readings
from carve.engine.encode import Encoder, Example
from carve.engine.load import load_base, load_tokenizer
from carve.engine.runner import Runner
from carve.engine.train import shuffled, train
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
        rows = [row for side in sides for row in self._rows(side, "train")]
        factors = [p for name, p in self.model.named_parameters() if ".lora_" in name]
        size = settings["batch"]
        steps = settings.get("steps") or math.ceil(settings["epochs"] * len(rows) / size)
        log.info("Training on %s for %d steps", " and ".join(sides), steps)
        batches = (list(chain(*drawn)) for drawn in shuffled(rows, size, seed))
        losses = train(self.runner, factors, batches, steps, settings["learning_rate"])
        log.info("The loss went from %.2f to %.3f", losses[0], losses[-1])

    def accuracy(self, side: str, purpose: str) -> float:
        """The share of rows that are right in every token. Training rows stand in for others."""
        rows = self._rows(side, purpose if self.study.rows(side, purpose).exists() else "train")
        return fmean(all(read.greedy) for read in readings(self.runner, list(chain(*rows))))

    def save(self, folder: Path) -> None:
        # PEFT writes a set in hash order, which would change the file from run to run.
        config = self.model.peft_config["default"]
        config.revision = self.study.revision
        config.target_modules = sorted(config.target_modules)
        self.model.save_pretrained(folder, save_embedding_layers=False)
        (folder / "README.md").unlink(missing_ok=True)

    def _rows(self, side: str, purpose: str) -> list[list[Example]]:
        """A chat's turns stay together, so that a batch computes their shared start once."""
        encoder, file = self.encoder, TrainingFile.read(self.study.rows(side, purpose), Columns())
        return [
            [encoder.closed(encoder.encode(p, p.answers[0])) for p in (*row.turns[:-1], asked)]
            for row in file.rows
            for asked in row.last.wordings()
        ]


def _base(study: Study) -> Any:
    return load_base(study.base_model, study.revision, "auto", profile()["model"]["dtype"])
