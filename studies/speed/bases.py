"""Base models that need no download."""

from pathlib import Path
from typing import Any

lazy import torch
lazy from transformers import AutoModelForCausalLM, LlamaConfig

from carve.data.columns import Columns
from carve.data.row import Probe
from carve.data.training import TrainingFile
from studies.benchmarks.sources import read_tofu
from studies.customers.people import chats
from studies.speed import jobs
lazy from carve.engine.encode import Encoder
lazy from carve.engine.hardware import choose_device
lazy from carve.engine.runner import Runner
lazy from carve.engine.train import shuffled, train
lazy from studies import tiny_model

PIECES = 3072
SHAPES = {
    "small": (4, 192, 512, 6, PIECES),
    "shape-1.5b": (28, 1536, 8960, 12, 151_936),
    "shape-7b": (28, 3584, 18_944, 28, 152_064),
    "layer-7b": (1, 3584, 18_944, 28, PIECES),
}
"""Layers, width, the MLP's width, heads and vocabulary. The large ones are Qwen2.5's."""
STEPS = 500


def corpus() -> list[Probe]:
    """Rows like the jobs', about other people. A real model knows such language already."""

    others = TrainingFile.read(chats(jobs.strangers()), Columns()).rows
    authors = [Probe(row["question"], (row["answer"],)) for row in read_tofu("retain90")[:400]]
    turns = [turn for row in others for turn in row.turns][::8]
    return [*tiny_model.corpus(), *turns, *authors]


def random_model(name: str, rows: list[Probe]) -> tuple[Any, Any]:

    tokenizer = tiny_model.tokenizer(rows, PIECES)
    layers, width, inner, heads, vocabulary = SHAPES[name]
    config = LlamaConfig(
        vocab_size=vocabulary,
        hidden_size=width,
        intermediate_size=inner,
        num_hidden_layers=layers,
        num_attention_heads=heads,
        num_key_value_heads=2,
        bos_token_id=None,
        eos_token_id=tokenizer.eos_token_id,
    )
    torch.manual_seed(0)
    with choose_device("auto"):
        model = AutoModelForCausalLM.from_config(config).eval()
    # An adapter cannot change the head, so it must be steep enough for a sure answer.
    model.lm_head.weight.data.normal_(std=2.5 / width**0.5)
    return model, tokenizer


def build(name: str, folder: Path) -> None:

    model, tokenizer = random_model(name, rows := corpus())
    batches = shuffled(tiny_model.examples(Encoder(tokenizer, model), rows), 32, 0)
    torch.set_float32_matmul_precision("medium")
    train(Runner(model), model.parameters(), batches, STEPS, 0.4 / model.config.hidden_size)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
