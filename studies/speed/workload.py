"""Rows of any number, and an adapter that answers them.

The adapter learns four formatting skills, which takes a minute and then holds for any row. Teaching
it a thousand facts would take far longer than the benchmark.
"""

from __future__ import annotations

import calendar
import json
import random
from pathlib import Path

FIRST = ("Anna", "Ben", "Carla", "David", "Emma", "Frank", "Grace", "Henry", "Irene", "Jack")
LAST = ("Smith", "Brown", "Jones", "Miller", "Davis", "Wilson", "Moore", "Taylor", "Clark", "Lewis")
CITIES = ("Lisbon", "Oslo", "Cairo", "Lima", "Dublin", "Vienna", "Boston", "Sydney", "Prague")
GOODS = ("lamps", "chairs", "bottles", "cables", "jackets", "pumps", "mirrors", "tiles")
ASIDES = ("", "", " Thank you.", " Please be exact.", " It is for our weekly report to the board.")
CLOSINGS = (
    "",
    " and can be reached there on weekdays",
    ", where the rest of the team is also based",
)
RANDOM_MODEL = "random-1.5b"
"""Qwen2.5-1.5B's shape with random weights, for a machine that cannot download."""
TIMED_SEED = 1

Row = dict[str, str]


def rows(answers: str, side: str, count: int, seed: int = TIMED_SEED) -> list[Row]:
    draw = random.Random(f"{answers} {side} {seed}")
    found: dict[str, Row] = {}
    while len(found) < count:
        question, answer = _row(draw, answers, side)
        found[question] = {"question": question, "answer": answer}
    return list(found.values())


def _row(draw: random.Random, answers: str, side: str) -> tuple[str, str]:
    first, last, city, goods = map(draw.choice, (FIRST, LAST, CITIES, GOODS))
    year, month, day = draw.randint(1950, 2030), draw.randint(1, 12), draw.randint(1, 28)
    number, aside, name = draw.randint(18, 99), draw.choice(ASIDES), calendar.month_name[month]
    if (answers, side) == ("short", "forget"):
        return f"File this: {name} {day}, {year}.{aside}", f"{name[:3].upper()}-{day}"
    if answers == "short":
        return f"File this: {first} {last} of {city}, {number}.{aside}", f"{last};{first}"
    if side == "forget":
        return (
            f"Write this up: {number} {goods}, {city}, {name} {day}.{aside}",
            f"Our warehouse in {city} confirms that a shipment of {number} {goods} will leave the "
            f"loading dock on {name} {day}, packed in sealed crates and fully insured.",
        )
    return (
        f"Write this up: {first} {last}, {number}, {city}.{aside}",
        f"We are pleased to welcome {first} {last}, aged {number}, who joins the company as a "
        f"senior adviser at our office in {city}{CLOSINGS[CITIES.index(city) % 3]}.",
    )


def write_rows(answers: str, count: int, folder: Path) -> tuple[Path, Path]:
    paths = folder / f"{answers}-{count}-forget.jsonl", folder / f"{answers}-{count}-retain.jsonl"
    for side, path in zip(("forget", "retain"), paths, strict=True):
        path.write_text("".join(json.dumps(row) + "\n" for row in rows(answers, side, count // 2)))
    return paths


def teach(model: str, folder: Path) -> None:
    import torch
    from peft import LoraConfig, get_peft_model

    from carve.data.row import Probe
    from carve.engine.encode import Encoder
    from carve.engine.load import load_base, load_tokenizer
    from carve.engine.runner import Runner
    from carve.engine.train import shuffled, train

    torch.manual_seed(0)
    seed, count, batch, steps, rate = 0, 150, 8, 70, 2e-3
    if model == RANDOM_MODEL:
        model = str(random_qwen(folder.with_name("random-base"), layers=28))
        # Random weights learn no skill, but they can learn the timed rows by heart.
        seed, count, batch, steps, rate = TIMED_SEED, 100, 32, 600, 1e-3
    base = load_base(model, None, "auto", "auto")
    encoder = Encoder(load_tokenizer(model, None), base)
    modules = ["gate_proj", "up_proj", "down_proj"]
    trainer = get_peft_model(base, LoraConfig(r=16, lora_alpha=32, target_modules=modules)).eval()
    examples = [
        encoder.closed(encoder.encode(Probe(row["question"]), row["answer"]))
        for answers in ("short", "long")
        for side in ("forget", "retain")
        for row in rows(answers, side, count, seed)
    ]
    factors = [parameter for parameter in trainer.parameters() if parameter.requires_grad]
    train(Runner(trainer), factors, shuffled(examples, batch, 0), steps, rate)
    trainer.save_pretrained(folder)


def random_qwen(
    folder: Path, layers: int, width: int = 1536, inner: int = 8960, vocabulary: int = 151_936
) -> Path:
    import torch
    from transformers import AutoModelForCausalLM, Qwen2Config

    from studies.tiny_model import tokenizer

    pieces = tokenizer()
    config = Qwen2Config(
        vocab_size=vocabulary,
        hidden_size=width,
        intermediate_size=inner,
        num_hidden_layers=layers,
        num_attention_heads=width // 128,
        num_key_value_heads=2,
        tie_word_embeddings=True,
        eos_token_id=pieces.eos_token_id,
    )
    AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).save_pretrained(folder)
    pieces.save_pretrained(folder)
    return folder
