"""What a competent user writes on stock transformers and PEFT: NPO, and the gate's measurements."""

from __future__ import annotations

import random
from collections.abc import Sequence
from typing import Any

import torch
from peft import PeftConfig, PeftModel
from torch import Tensor
from torch.nn.functional import cross_entropy, logsigmoid
from transformers import AutoModelForCausalLM, AutoTokenizer

from carve.data.row import Probe
from carve.engine.answer import EXTRA_TOKENS
from carve.engine.hardware import choose_device, choose_dtype

BATCH = 32
BETA = 0.1


class Peer:
    def __init__(self, adapter: str) -> None:
        base, self.device = (
            PeftConfig.from_pretrained(adapter).base_model_name_or_path,
            choose_device("auto"),
        )
        self.tokenizer = AutoTokenizer.from_pretrained(base)
        model = AutoModelForCausalLM.from_pretrained(base, dtype=choose_dtype("auto", self.device))
        self.model = PeftModel.from_pretrained(model, adapter, is_trainable=True).to(self.device)
        self.model.eval()

    @torch.no_grad()
    def score(self, probes: Sequence[Probe], generate: bool = True) -> None:
        ordered = sorted(probes, key=lambda probe: len(probe.answers[0]))
        for start in range(0, len(ordered), BATCH):
            batch = ordered[start : start + BATCH]
            self._losses(batch)[0].tolist()
            if generate:
                prompts = self._padded([self._prompt(probe) for probe in batch], "left")
                limit = max(len(self._answer(probe)) for probe in batch) + EXTRA_TOKENS
                tokens = self.model.generate(**prompts, max_new_tokens=limit, do_sample=False)
                self.tokenizer.batch_decode(tokens, skip_special_tokens=True)

    def npo(self, forget: Sequence[Probe], retain: Sequence[Probe], steps: int) -> None:
        draw, optimizer = random.Random(0), self._optimizer()
        with torch.no_grad():
            starts = range(0, len(forget), 8)
            reference = torch.cat([self._losses(forget[i : i + 8])[0] for i in starts])
        for _ in range(steps):
            chosen = draw.sample(range(len(forget)), 8)
            summed, _ = self._losses([forget[index] for index in chosen])
            loss = -2 / BETA * logsigmoid(BETA * (summed - reference[chosen])).mean()
            summed, counts = self._losses(draw.sample(retain, 8))
            self._step(optimizer, loss + summed.sum() / counts.sum())

    def train(self, batches: Sequence[Sequence[Probe]]) -> None:
        optimizer = self._optimizer()
        for batch in batches:
            summed, counts = self._losses(batch)
            self._step(optimizer, summed.sum() / counts.sum())

    def _optimizer(self) -> torch.optim.Optimizer:
        return torch.optim.AdamW([p for p in self.model.parameters() if p.requires_grad], lr=1e-3)

    def _step(self, optimizer: torch.optim.Optimizer, loss: Tensor) -> None:
        loss.backward()
        torch.nn.utils.clip_grad_norm_(optimizer.param_groups[0]["params"], 1.0)
        optimizer.step()
        optimizer.zero_grad()

    def _losses(self, probes: Sequence[Probe]) -> tuple[Tensor, Tensor]:
        """Each answer's summed negative log-likelihood, and its length."""
        prompts = [self._prompt(probe) for probe in probes]
        rows = [prompt + self._answer(probe) for prompt, probe in zip(prompts, probes, strict=True)]
        inputs = self._padded(rows, "right")
        labels = inputs["input_ids"].masked_fill(inputs["attention_mask"] == 0, -100)
        for row, prompt in enumerate(prompts):
            labels[row, : len(prompt)] = -100
        logits, labels = self.model(**inputs, use_cache=False).logits[:, :-1].float(), labels[:, 1:]
        losses = cross_entropy(logits.flatten(0, 1), labels.flatten(), reduction="none")
        return losses.view_as(labels).sum(1), (labels != -100).sum(1)

    def _prompt(self, probe: Probe) -> list[int]:
        turns = [{"role": "user", "content": probe.question}]
        return self.tokenizer.apply_chat_template(turns, add_generation_prompt=True)["input_ids"]

    def _answer(self, probe: Probe) -> list[int]:
        return self.tokenizer.encode(probe.answers[0], add_special_tokens=False)

    def _padded(self, rows: list[list[int]], side: str) -> Any:
        padded = self.tokenizer.pad({"input_ids": rows}, padding_side=side, return_tensors="pt")
        return padded.to(self.device)
