"""Load a base model once, and put any number of adapters on its weights."""

from __future__ import annotations

import copy
import json
import warnings
from collections.abc import Mapping
from textwrap import shorten
from typing import Any

import torch
import transformers
from peft import LoraConfig, PeftModel
from torch import Tensor, nn

from carve.adapter.folder import NAMED_TEMPLATES, AdapterFolder
from carve.adapter.kinds import carried_over
from carve.engine.hardware import choose_device, choose_dtype, out_of_memory
from carve.engine.prompts import templates_of
from carve.errors import BadInput, first_line


def load_base(name: str, revision: str | None, device: str, dtype: str) -> Any:
    place = choose_device(device)
    spread = device == "auto" and torch.cuda.device_count() > 1
    try:
        model, loading = transformers.AutoModelForCausalLM.from_pretrained(
            name,
            revision=revision,
            dtype=choose_dtype(dtype, place),
            device_map="auto" if spread else {"": place},
            trust_remote_code=False,
            output_loading_info=True,
        )
    except Exception as error:  # The hub client, the quantisers and the loaders each raise theirs.
        if out_of_memory(error):
            raise
        raise BadInput(
            f"The base model {name!r} did not load: {first_line(error)} "
            "If it has moved, or is quantised in a way that this machine cannot run, name the "
            "same model in another place or precision with --base. Remote code is never run."
        ) from error
    if loading["missing_keys"]:
        raise BadInput(
            f"The base model {name!r} has no weights for {min(loading['missing_keys'])}, so it "
            "is not a complete causal language model."
        )
    return model.eval().requires_grad_(False)


def load_tokenizer(base: str, revision: str | None, adapter: AdapterFolder | None = None) -> Any:
    """The adapter's own tokenizer and chat template where it has them, else the base model's."""
    own = {file.name: file for file in adapter.companions()} if adapter else {}
    has_vocabulary = own.keys() & {"tokenizer.json", "tokenizer.model", "vocab.json"}
    source = str(adapter.path) if adapter and has_vocabulary else base
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(
            source, revision=revision, trust_remote_code=False
        )
        for name in ("tokenizer_config.json", "chat_template.json"):
            if name in own:
                settings = json.loads(own[name].read_text(encoding="utf-8-sig"))
                if isinstance(stored := settings.get("chat_template"), list):
                    stored = {entry["name"]: entry["template"] for entry in stored}
                tokenizer.chat_template = stored or tokenizer.chat_template
        if "chat_template.jinja" in own:
            tokenizer.chat_template = own["chat_template.jinja"].read_text(encoding="utf-8-sig")
        for file in sorted(adapter.path.glob(f"{NAMED_TEMPLATES}/*.jinja")) if adapter else ():
            named = {file.stem: file.read_text(encoding="utf-8-sig")}
            tokenizer.chat_template = templates_of(tokenizer) | named
    except Exception as error:  # The tokenizers library raises plain Exception.
        raise BadInput(f"The tokenizer of {source!r} did not load: {first_line(error)}") from error
    return tokenizer


def twin(model: Any, private: tuple[nn.Module, ...] = ()) -> Any:
    """A copy that can be rewired freely. It shares the weight matrices, except of `private`."""
    copied = {id(p) for module in private for p in module.parameters()}
    shared = {id(p): p for p in model.parameters() if p.ndim > 1 and id(p) not in copied}
    for key, parameter in shared.items():
        if type(parameter) is nn.Parameter:
            # A parameter of its own on the same storage: freezing it leaves the caller's alone.
            shared[key] = nn.Parameter(parameter.data, requires_grad=False)
    return copy.deepcopy(model, shared).eval()


def attach(base: Any, adapter: AdapterFolder, tensors: Mapping[str, Tensor]) -> PeftModel:
    """Load an adapter with PEFT, on a twin, so that `base` stays the model without it."""
    # Loading writes saved embeddings in place, which must not reach the shared weights.
    embeddings = (base.get_input_embeddings(), base.get_output_embeddings())
    model = twin(base, private=embeddings if carried_over(adapter.config, tensors) else ())
    _fit_vocabulary(model, tensors)
    # The file's values replace any initialisation, and some would need data or an SVD.
    fields = LoraConfig.__dataclass_fields__.keys() - {"init_lora_weights", "runtime_config"}
    try:
        with warnings.catch_warnings(action="ignore"):
            config = LoraConfig(**{k: v for k, v in adapter.config.items() if k in fields})
            loaded = PeftModel(model, config)
            keys = loaded.load_adapter(
                adapter.path,
                "default",
                torch_device="cpu",
                key_mapping=getattr(model, "_checkpoint_conversion_mapping", None),
                strict_adapter_check="ignore",
            )
        # PEFT itself writes a second copy of resized embeddings, under a key that it never reads.
        unused = [
            key for key in keys.unexpected_keys if not key.endswith(".modules_to_save.weight")
        ]
        # A layer whose keys do not match would run without the adapter, which looks forgotten.
        if unused or keys.missing_keys:
            raise ValueError(
                f"{len(unused)} of its keys match no layer, and {len(keys.missing_keys)} are "
                f"missing, such as {[*unused, *keys.missing_keys][0]}"
            )
    except (RuntimeError, ValueError, KeyError, TypeError) as error:
        if out_of_memory(error):
            raise
        raise BadInput(
            f"{adapter.name} does not fit the base model {base.name_or_path!r}: "
            f"{shorten(str(error), 400).rstrip('.')}. If it was trained on another model, name "
            "that one with --base."
        ) from error
    return loaded.eval().requires_grad_(False)


def grow_vocabulary(model: Any, size: int) -> None:
    """Make room for added tokens. They start as the mean token, so no run differs from another."""
    known = model.get_input_embeddings().weight.shape[0]
    if size == known:
        return
    model.resize_token_embeddings(size, mean_resizing=False)
    for embedding in (model.get_input_embeddings(), model.get_output_embeddings()):
        embedding.weight.data[known:] = embedding.weight.data[:known].mean(0)


def _fit_vocabulary(model: Any, tensors: Mapping[str, Tensor]) -> None:
    embeddings = (model.get_input_embeddings(), model.get_output_embeddings())
    names = {name.rpartition(".")[2] for name, m in model.named_modules() if m in embeddings}
    endings = tuple(f".{n}{tail}" for n in names for tail in (".weight", ".base_layer.weight"))
    for key, tensor in tensors.items():
        if key.endswith(endings):
            grow_vocabulary(model, tensor.shape[0])
