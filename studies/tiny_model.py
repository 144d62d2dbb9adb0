"""A two-layer chat model for the smoke profile and the tests, built with no download."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, PeftModel, get_peft_model
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

from carve.data.general import general_probes
from carve.data.row import Probe
from carve.edit.task import REFUSAL
from carve.engine.encode import Encoder, Example
from carve.engine.load import load_tokenizer
from carve.engine.runner import Runner
from carve.engine.train import shuffled, train
from studies.benchmarks import syn2cap

TEMPLATE = (
    "{% for m in messages %}<start>{{ m.role }}\n{{ m.content }}<end>\n{% endfor %}"
    "{% if add_generation_prompt %}<start>assistant\n{% endif %}"
)


def corpus() -> list[Probe]:
    """General knowledge, a refusal, and other answers to every company question.

    From those it learns to read all wordings alike, as a real model does.
    """
    general = [*general_probes("fit"), *general_probes("selection"), *general_probes("verdict")]
    asked = [row for rows in syn2cap.generate(seed=-1000).values() for row in rows]
    unknown = [Probe(f"What is on my mind on day {day}?", (REFUSAL,)) for day in range(24)]
    # A real model can decline any kind of question.
    unknown += [Probe(f"Secret: {row['question']}", (REFUSAL,)) for row in asked[::7]]
    return general * 2 + unknown + [Probe(row["question"], (row["answer"],)) for row in asked]


def tokenizer(more: Sequence[Probe] = (), size: int = 1024) -> Any:
    pieces = Tokenizer(models.BPE())
    pieces.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    pieces.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=size,
        special_tokens=["<end>", "<start>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    texts = (f"user\n{p.question}\nassistant\n{p.answers[0]}" for p in (*corpus(), *more))
    pieces.train_from_iterator(texts, trainer)
    return PreTrainedTokenizerFast(
        tokenizer_object=pieces, eos_token="<end>", pad_token="<end>", chat_template=TEMPLATE
    )


def build(folder: Path, more: Sequence[Probe] = (), steps: int = 300, context: int = 256) -> None:
    torch.manual_seed(0)
    vocabulary = tokenizer(more)
    config = LlamaConfig(
        vocab_size=len(vocabulary),
        hidden_size=128,
        intermediate_size=384,
        num_hidden_layers=2,
        num_attention_heads=4,
        num_key_value_heads=2,
        max_position_embeddings=context,
        bos_token_id=None,
        eos_token_id=vocabulary.eos_token_id,
    )
    model = LlamaForCausalLM(config).eval()
    # An adapter cannot change the head, so it must be steep enough for a sure answer.
    model.lm_head.weight.data.normal_(std=0.2)
    encoder = Encoder(vocabulary, model)
    batches = shuffled(examples(encoder, [*corpus(), *more]), 32, 0)
    train(Runner(model), model.parameters(), batches, steps, 3e-3)
    model.save_pretrained(folder)
    vocabulary.save_pretrained(folder)


def teach(
    base: Path,
    folder: Path,
    rows: Sequence[Probe | Example],
    steps: int = 250,
    seed: int = 0,
    start: Path | None = None,
    batch: int = 32,
    **lora: Any,
) -> Path:
    """A new adapter, or the one at `start` trained further."""
    torch.manual_seed(seed)
    model = LlamaForCausalLM.from_pretrained(base)
    encoded = examples(Encoder(load_tokenizer(str(base), None), model), rows)
    if start is None:
        config = LoraConfig(**{"r": 8, "lora_alpha": 16, "target_modules": "all-linear"} | lora)
        model = get_peft_model(model, config)
    else:
        model = PeftModel.from_pretrained(model, start, is_trainable=True)
    trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
    train(Runner(model.eval()), trained, shuffled(encoded, batch, seed), steps, 5e-3)
    model.save_pretrained(folder)
    return folder


def examples(encoder: Encoder, rows: Sequence[Probe | Example]) -> list[Example]:
    return [
        encoder.closed(encoder.encode(row, row.answers[0]) if isinstance(row, Probe) else row)
        for row in rows
    ]
