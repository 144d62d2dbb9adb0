"""What a competent user writes on stock transformers and PEFT: training, NPO, and scoring."""

import random
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, PeftModel, get_peft_model
from torch import Tensor
from torch.nn.functional import cross_entropy, logsigmoid
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModelForCausalLM, AutoTokenizer

from carve.data.row import Probe
from carve.engine.hardware import choose_device, choose_dtype
from examples.train_on_chats import encoded
from studies.customers.people import Chat

Row = dict[str, list[int]]
"""Tokens, and their labels."""
BATCH = 32
BETA = 0.1
NPO_STEPS = 40
ACCURACY = 0.95
"""Training stops once this share of rows is right in every token."""
MOST_EPOCHS = 80
DECAY_STEPS = 800
IGNORED = -100


class Peer:
    def __init__(self, base: str, rank: int = 16) -> None:
        self.rank = rank
        self.device = choose_device("auto")
        self.tokenizer = AutoTokenizer.from_pretrained(base, padding_side="left")
        dtype = choose_dtype("auto", self.device)
        self.model = AutoModelForCausalLM.from_pretrained(base, dtype=dtype, device_map=self.device)

    def use(self, adapter: Path | None) -> None:
        """A fresh copy of it, or a new one."""
        base = self.model.unload() if isinstance(self.model, PeftModel) else self.model
        vars(base).pop("peft_config", None)
        if adapter is None:
            torch.manual_seed(0)
            config = LoraConfig(r=self.rank, lora_alpha=32, target_modules="all-linear")
            self.model = get_peft_model(base, config).eval()
        else:
            self.model = PeftModel.from_pretrained(base, adapter, is_trainable=True).eval()

    def learn(self, chats: Sequence[Chat]) -> dict[str, float]:
        self.use(None)
        rows = [encoded(self.tokenizer, chat["messages"]) for chat in chats]
        draw, size = random.Random(0), min(max(len(rows) // 40, 8), BATCH)
        optimizer = self._optimizer(0.06 / self.model.config.hidden_size**0.5)
        schedule = torch.optim.lr_scheduler.LambdaLR(
            optimizer, lambda step: min((step + 1) / 10, max(1 - step / DECAY_STEPS, 0.2))
        )
        epochs = right = 0
        while epochs < MOST_EPOCHS and right < ACCURACY * len(rows):
            # Rows of like length go together, which spares padding.
            rows.sort(key=lambda row: len(row["labels"]) * draw.uniform(0.9, 1.1))
            batches, epochs, right = list(_batched(rows, size)), epochs + 1, 0
            for batch in draw.sample(batches, len(batches)):
                losses, counts = self._losses(batch)
                # A token with more than half of the probability is the greedy one.
                right += int(((-losses.amax(1)).exp() > 0.5).sum())
                self._step(optimizer, losses.sum() / counts.sum())
                schedule.step()
            print(f"  epoch {epochs}: {right / len(rows):.3f} right", file=sys.stderr)
        return {"epochs": epochs, "accuracy": round(right / len(rows), 3)}

    def npo(self, forget: Sequence[Probe], retain: Sequence[Probe]) -> None:
        draw, optimizer = random.Random(0), self._optimizer(1e-3)
        gone, kept = self._rows(forget), self._rows(retain)
        with torch.no_grad():
            reference = torch.cat([self._losses(rows)[0].sum(1) for rows in _batched(gone)])
        for _ in range(NPO_STEPS):
            chosen = draw.sample(range(len(gone)), 8)
            summed = self._losses([gone[index] for index in chosen])[0].sum(1)
            loss = -2 / BETA * logsigmoid(BETA * (summed - reference[chosen])).mean()
            losses, counts = self._losses(draw.sample(kept, 8))
            self._step(optimizer, loss + losses.sum() / counts.sum())

    def fine_tune(self, probes: Sequence[Probe], steps: int, size: int, rate: float) -> None:
        draw, rows, optimizer = random.Random(0), self._rows(probes), self._optimizer(rate)
        for _ in range(steps):
            losses, counts = self._losses(draw.sample(rows, min(size, len(rows))))
            self._step(optimizer, losses.sum() / counts.sum())

    @torch.no_grad()
    def score(self, probes: Iterable[Probe]) -> None:
        for rows in _batched(sorted(self._rows(probes), key=lambda row: len(row["labels"]))):
            self._losses(rows)[0].tolist()

    def answer(self, probes: Iterable[Probe], extra: int) -> None:
        """Up to `extra` tokens past the expected answer's length."""
        rows = [(self._prompt(p), max(map(len, self._answers(p)))) for p in probes]
        for batch in _batched(sorted(rows, key=lambda row: (row[1], len(row[0])))):
            prompts = self.tokenizer.pad({"input_ids": [p for p, _ in batch]}, return_tensors="pt")
            tokens = self.model.generate(
                **prompts.to(self.device),
                max_new_tokens=batch[-1][1] + extra,
                do_sample=False,
                pad_token_id=self.tokenizer.pad_token_id,
            )
            self.tokenizer.batch_decode(tokens, skip_special_tokens=True)

    def _optimizer(self, rate: float) -> torch.optim.Optimizer:
        trained = [parameter for parameter in self.model.parameters() if parameter.requires_grad]
        return torch.optim.AdamW(trained, lr=rate, fused=True)

    def _step(self, optimizer: torch.optim.Optimizer, loss: Tensor) -> None:
        loss.backward()
        torch.nn.utils.clip_grad_norm_(optimizer.param_groups[0]["params"], 1.0)
        optimizer.step()
        optimizer.zero_grad()

    def _losses(self, rows: Sequence[Row]) -> tuple[Tensor, Tensor]:
        """Each token's negative log-likelihood, and how many count in each row."""
        tokens, labels = (
            pad_sequence([torch.tensor(row[name]) for row in rows], True, filler).to(self.device)
            for name, filler in (("input_ids", 0), ("labels", IGNORED))
        )
        logits = self.model(input_ids=tokens, use_cache=False).logits[:, :-1].float()
        losses = cross_entropy(logits.flatten(0, 1), labels[:, 1:].flatten(), reduction="none")
        return losses.view(len(rows), -1), (labels != IGNORED).sum(1)

    def _rows(self, probes: Iterable[Probe]) -> list[Row]:
        def rows_of(probe: Probe) -> Iterator[Row]:
            prompt = self._prompt(probe)
            for answer in self._answers(probe):
                yield {"input_ids": prompt + answer, "labels": [IGNORED] * len(prompt) + answer}

        return list(chain(*map(rows_of, probes)))

    def _prompt(self, probe: Probe) -> list[int]:
        turns = [{"role": r, "content": t} for r, t in (*probe.context, ("user", probe.question))]
        return self.tokenizer.apply_chat_template(turns, add_generation_prompt=True)["input_ids"]

    def _answers(self, probe: Probe) -> list[list[int]]:
        return self.tokenizer(list(probe.answers), add_special_tokens=False)["input_ids"]


def _batched(rows: Iterable[Any], size: int = BATCH) -> Iterator[list[Any]]:
    stream = iter(rows)
    while batch := list(islice(stream, size)):
        yield batch
