"""Tiny models and adapters, and the plain way to score them: stock PEFT, one row at a time."""

import json
import shutil
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import torch
import transformers as hf
from peft import LoraConfig, PeftModel, get_peft_model
from safetensors.torch import load_file, save_file

import carve
from carve.adapter.folder import open_adapter
from carve.api.inputs import Inputs
from carve.api.start import load
from carve.data.general import general_probes
from carve.data.read import read_probes
from carve.data.row import Probe
from carve.edit.task import Task
from carve.options import Options
from studies import tiny_model
from studies.benchmarks import syn2cap

ROWS = syn2cap.generate(0, fit_on_training_rows=True)
PROBES = read_probes(ROWS["A", "fit"][:12], "forget")
QUICK = {"claim": "facts", "dtype": "float32", "durable": False}
SHAPE = {
    "vocab_size": 1024,
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 128,
    "initializer_range": 0.2,
    "bos_token_id": None,
    "eos_token_id": 0,
    "pad_token_id": 0,
}
GEMMA = SHAPE | {
    "head_dim": 8,
    "sliding_window": 8,
    "layer_types": ["sliding_attention", "full_attention"],
}
VISION = {
    "hidden_size": 16,
    "intermediate_size": 16,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "image_size": 8,
    "patch_size": 4,
}
OLD_SHAPE = {"vocab_size": 1024, "n_layer": 2, "n_head": 4, "initializer_range": 0.2}
ARCHITECTURES = {
    "llama": lambda: hf.LlamaConfig(**SHAPE),
    "qwen2": lambda: hf.Qwen2Config(**SHAPE),
    "gemma3": lambda: hf.Gemma3TextConfig(**GEMMA),
    "gemma3-multimodal": lambda: hf.Gemma3Config(
        text_config=GEMMA, vision_config=VISION, mm_tokens_per_image=4
    ),
    "phi3": lambda: hf.Phi3Config(**SHAPE, sliding_window=10),
    "gpt2": lambda: hf.GPT2Config(
        **OLD_SHAPE, n_embd=32, n_positions=128, bos_token_id=0, eos_token_id=0
    ),
    "bloom": lambda: hf.BloomConfig(**OLD_SHAPE, hidden_size=32, bos_token_id=0, eos_token_id=0),
}

vocabulary = cache(tiny_model.tokenizer)


def random_base(folder, architecture="llama", template=True):
    hf.AutoModelForCausalLM.from_config(ARCHITECTURES[architecture]()).save_pretrained(folder)
    vocabulary().save_pretrained(folder)
    if not template:
        (folder / "chat_template.jinja").unlink()
    return folder


def random_adapter(folder, base, **settings):
    """Every trainable tensor is moved off its initial value, as training would."""
    config = LoraConfig(**{"r": 4, "lora_alpha": 8, "target_modules": "all-linear"} | settings)
    model = get_peft_model(hf.AutoModelForCausalLM.from_pretrained(base), config)
    for parameter in model.parameters():
        if parameter.requires_grad:
            parameter.data += 0.1 * torch.randn_like(parameter)
    model.save_pretrained(folder)
    return folder


def models_for(adapter, **options):
    rows = {"forget": ROWS["A", "fit"][:12], "retain": ROWS["B", "fit"][:12]}
    return load(Inputs.read(open_adapter(adapter), rows, Options(**{"dtype": "float32"} | options)))


def task_for(models, forget=ROWS["A", "fit"][:12], retain=ROWS["B", "fit"][:12], seed=0):
    return Task.of(models, read_probes(forget, "forget"), read_probes(retain, "retain"), seed)


def stock(adapter):
    config = json.loads((Path(adapter) / "adapter_config.json").read_text())
    base = hf.AutoModelForCausalLM.from_pretrained(config["base_model_name_or_path"])
    return PeftModel.from_pretrained(base, adapter, strict_adapter_check="error").eval()


@torch.no_grad()
def stock_probability(model, example):
    logits = model(input_ids=torch.tensor([example.tokens])).logits[0, len(example.prompt) - 1 : -1]
    return float((-torch.nn.functional.cross_entropy(logits, torch.tensor(example.answer))).exp())


def stock_tokens(model, example, limit):
    prompt = torch.tensor([example.prompt])
    output = model.generate(
        input_ids=prompt,
        attention_mask=torch.ones_like(prompt),
        do_sample=False,
        max_new_tokens=limit,
        eos_token_id=0,
        pad_token_id=0,
    )
    return tuple(token for token in output[0, prompt.shape[1] :].tolist() if token != 0)


def altered(adapter, folder, tensors=None, **config):
    """A copy, with `tensors` applied to its weights and `config` merged into its settings."""
    shutil.copytree(adapter, folder)
    if tensors:
        weights = folder / "adapter_model.safetensors"
        save_file(tensors({k: t.clone() for k, t in load_file(weights).items()}), weights)
    if config:
        settings = folder / "adapter_config.json"
        settings.write_text(json.dumps(json.loads(settings.read_text()) | config))
    return folder


def write_rows(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def teach(base, folder, rows, steps=250, **settings):
    """With some general rows mixed in, as people do. The gate asks other ones."""
    probes = [Probe(row["question"], (row["answer"],)) for row in rows]
    return tiny_model.teach(base, folder, probes + general_probes("fit"), steps, **settings)


def first_erased(erase):
    """On a model this small about one run in ten is rightly refused, and rounding picks which."""
    for seed in range(3):
        if (result := erase(seed)).verdict.status == "erased":
            return result
    raise AssertionError(result.verdict.reason)


@dataclass
class World:
    folder: Path
    base: Path
    adapter: Path
    files: dict

    @classmethod
    def teach(cls, folder):
        purposes = {"": "fit", "_selection": "selection", "_holdout": "test"}
        files = {
            side + part: write_rows(folder / f"{side}{part}.jsonl", ROWS[company, purpose])
            for side, company in (("forget", "A"), ("retain", "B"))
            for part, purpose in purposes.items()
        }
        rows = [row for rows in ROWS.values() for row in rows]
        return cls(folder, folder / "base", teach(folder / "base", folder / "adapter", rows), files)

    def erase(self, out, adapter=None, **changes):
        return carve.erase(adapter or self.adapter, out=out, **self.files | QUICK | changes)

    def delete(self, out, adapter=None, **changes):
        return first_erased(
            lambda seed: self.erase(out, adapter, durable=True, seed=seed, **changes)
        )

    def verify(self, edited, **changes):
        return carve.verify(edited, **self.files | QUICK | {"original": self.adapter} | changes)

    def flags(self):
        pairs = ((f"--{name.replace('_', '-')}", str(path)) for name, path in self.files.items())
        quick = ("--claim", "facts", "--dtype", "float32", "--no-durable")
        return [*(word for pair in pairs for word in pair), *quick]
