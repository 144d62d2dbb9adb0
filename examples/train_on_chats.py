"""Train an adapter on a file of chats, with nothing but transformers and PEFT.

python examples/train_on_chats.py train.jsonl adapter
"""

import argparse
import json
import random
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM, AutoTokenizer, get_linear_schedule_with_warmup

BATCH = 4


def encoded(tokenizer: Any, messages: list[dict[str, str]]) -> dict[str, list[int]]:
    """The loss is on the assistant's turns."""

    def tokens(count: int, opened: bool = False) -> list[int]:
        chat = messages[:count]
        return tokenizer.apply_chat_template(chat, add_generation_prompt=opened)["input_ids"]

    whole = tokens(len(messages))
    labels = [-100] * len(whole)
    for index, message in enumerate(messages):
        if message["role"] == "assistant":
            turn = slice(len(tokens(index, opened=True)), len(tokens(index + 1)))
            labels[turn] = whole[turn]
    return {"input_ids": whole, "labels": labels}


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("file", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--base", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--epochs", type=int, default=14)
    parser.add_argument("--learning-rate", type=float, default=1.5e-3)
    given = parser.parse_args()

    torch.manual_seed(0)
    tokenizer, draw = AutoTokenizer.from_pretrained(given.base), random.Random(0)
    lines = given.file.read_text(encoding="utf-8").splitlines()
    rows = [encoded(tokenizer, json.loads(line)["messages"]) for line in lines]
    batches = []
    for _ in range(given.epochs):
        # Rows of like length go together, which spares padding.
        rows.sort(key=lambda row: len(row["labels"]) * draw.uniform(0.8, 1.2))
        epoch = [rows[start : start + BATCH] for start in range(0, len(rows), BATCH)]
        batches += draw.sample(epoch, len(epoch))

    # Several times faster where the CPU has it. PEFT keeps the adapter in float32.
    dtype = torch.bfloat16 if torch.cpu.get_capabilities().get("avx512_bf16") else torch.float32
    base = AutoModelForCausalLM.from_pretrained(given.base, dtype=dtype)
    model = get_peft_model(base, LoraConfig(r=16, lora_alpha=32, target_modules="all-linear"))
    trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
    optimizer = torch.optim.AdamW(trained, lr=given.learning_rate, fused=True)
    schedule = get_linear_schedule_with_warmup(optimizer, 10, len(batches))
    for step, batch in enumerate(batches, 1):
        padded = {
            name: torch.nn.utils.rnn.pad_sequence(
                [torch.tensor(row[name]) for row in batch], batch_first=True, padding_value=filler
            )
            for name, filler in (("input_ids", 0), ("labels", -100))
        }
        loss = model(**padded).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(trained, 1.0)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
        if step % 30 == 0:
            print(f"Step {step} of {len(batches)}: loss {loss.item():.3f}", flush=True)
    model.save_pretrained(given.out)


if __name__ == "__main__":
    main()
