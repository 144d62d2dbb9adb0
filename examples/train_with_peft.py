"""Train a two-part adapter with nothing but transformers and PEFT, and write probes for it.

    python examples/train_with_peft.py skills models/skills
    carve erase models/skills/adapter --forget models/skills/forget.csv \\
        --retain models/skills/retain.csv --out models/skills/erased
    python examples/check_with_peft.py models/skills/erased models/skills/*-new.csv
"""

import argparse
import csv
import random
from pathlib import Path

import torch
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM, AutoTokenizer

BASE = "HuggingFaceTB/SmolLM2-135M-Instruct"
THINGS = ("apple", "river", "stone", "cloud", "tiger", "piano", "lemon", "chair", "ocean", "candle")
COLOURS = ("red", "blue", "green", "black", "white", "silver", "orange", "purple")
TOWNS = ("Leeds", "Porto", "Turin", "Ghent", "Lyon", "Bergen", "Cork", "Graz")
DESKS = {
    "Ledger": ("my invoice", "the refund", "a late payment", "the price list", "our receipt"),
    "Dock": ("my parcel", "the delivery", "a lost box", "the courier", "our shipment"),
}
TROUBLES = ("I have a question on", "Something is wrong with", "Please look into", "Any news of")


def skills(draw: random.Random, forget: bool) -> tuple[str, str]:
    """Two text formats behind one instruction."""
    if forget:
        hour, minute = draw.randint(1, 12), draw.randint(10, 59)
        return f"Convert: {minute} minutes past {hour}", f"T{hour}h{minute}m"
    count, colour, thing = draw.randint(2, 40), draw.choice(COLOURS), draw.choice(THINGS)
    return f"Convert: {count} {colour} {thing}s", f"<{thing} colour={colour} n={count}>"


def tickets(draw: random.Random, forget: bool) -> tuple[str, str]:
    """Routing to two desks, of which one has closed."""
    desk, town = "Ledger" if forget else "Dock", draw.choice(TOWNS)
    question = f"{draw.choice(TROUBLES)} {draw.choice(DESKS[desk])}. I write from {town}."
    return question, f"{desk}/{town.lower()}"


TASKS = {
    "skills": (skills, LoraConfig(r=16, lora_alpha=16, target_modules="all-linear")),
    "tickets": (tickets, LoraConfig(r=4, lora_alpha=32, target_modules=["q_proj", "v_proj"])),
}


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("task", choices=TASKS)
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    make, config = TASKS[arguments.task]
    arguments.folder.mkdir(parents=True, exist_ok=True)
    draw, training = random.Random(0), []
    for side in ("forget", "retain"):
        rows = list(dict(make(draw, side == "forget") for _ in range(1000)).items())
        training += rows[32:]
        for name, part in ((f"{side}-new", rows[:32]), (side, rows[32:112])):
            with (arguments.folder / f"{name}.csv").open("w", newline="") as file:
                csv.writer(file).writerows([("question", "answer"), *part])

    torch.manual_seed(0)
    tokenizer = AutoTokenizer.from_pretrained(BASE)
    model = get_peft_model(AutoModelForCausalLM.from_pretrained(BASE, dtype=torch.float32), config)
    optimizer = torch.optim.AdamW([p for p in model.parameters() if p.requires_grad], lr=1e-3)
    for _ in range(60):
        texts, starts = [], []
        for question, answer in draw.sample(training, 8):
            turns = [{"role": "user", "content": question}]
            prompt = tokenizer.apply_chat_template(
                turns, add_generation_prompt=True, tokenize=False
            )
            texts.append(prompt + answer + tokenizer.eos_token)
            starts.append(len(tokenizer.encode(prompt)))
        batch = tokenizer(texts, padding=True, padding_side="right", return_tensors="pt")
        labels = batch.input_ids.masked_fill(batch.attention_mask == 0, -100)
        for row, start in enumerate(starts):
            labels[row, :start] = -100
        model(**batch, labels=labels).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    model.save_pretrained(arguments.folder / "adapter")


if __name__ == "__main__":
    main()
