"""Load a base model once, and put any number of adapters on its weights."""

import copy
import json
import re
import warnings
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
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
from carve.errors import BadInput, first_line, login_advice

_MODULE = re.compile(r"^base_model\.model\.|_orig_mod\.|(\.base_layer)*\.lora_A\..*")
_ONE_EXPERT = re.compile(r"\.experts\.\d+\.")


def load_base(
    name: str, revision: str | None, device: str, dtype: str, keys: Collection[str] = ()
) -> Any:
    """`keys` are an adapter's, and tell which class it was trained on."""
    place = choose_device(device)
    spread = device == "auto" and torch.cuda.device_count() > 1
    try:
        config = transformers.AutoConfig.from_pretrained(
            name, revision=revision, trust_remote_code=False
        )
        model, loading = _model_class(config, keys).from_pretrained(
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
        if advice := login_advice(name, error):
            raise BadInput(advice) from error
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


def _model_class(config: Any, keys: Collection[str]) -> Any:
    """A model that also sees images may have a class for text alone, with other module names."""
    text, vision = transformers.AutoModelForCausalLM, transformers.AutoModelForImageTextToText
    kinds = [kind for kind in (text, vision) if type(config) in kind._model_mapping]
    if len(kinds) < 2:
        return next(iter(kinds), text)
    with torch.device("meta"):
        names = {name for name, _ in text.from_config(copy.deepcopy(config)).named_modules()}
    adapted = {_MODULE.sub("", key) for key in keys if ".lora_A." in key}
    return text if adapted <= names else vision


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
    _fit_vocabulary(model, tensors, adapter.config.get("trainable_token_indices"))
    one_by_one = any(_ONE_EXPERT.search(f"{name}.") for name, _ in model.named_modules())
    if not one_by_one and any(map(_ONE_EXPERT.search, tensors)):
        raise BadInput(
            f"{adapter.name} has a LoRA for each expert, as under transformers 4, and this model "
            "now stacks its experts. Load the adapter with the installed PEFT, which converts it, "
            "save it again with save_pretrained, and pass that folder."
        )
    # The file's values replace any initialisation, and some would need data or an SVD.
    fields = LoraConfig.__dataclass_fields__.keys() - {"init_lora_weights", "runtime_config"}
    try:
        with warnings.catch_warnings(action="ignore"), ExitStack() as held:
            config = LoraConfig(**{k: v for k, v in adapter.config.items() if k in fields})
            loaded = PeftModel(model, config)
            keys = loaded.load_adapter(
                held.enter_context(_as_uncompiled(adapter, tensors)),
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


@contextmanager
def _as_uncompiled(adapter: AdapterFolder, tensors: Mapping[str, Tensor]) -> Iterator[Path]:
    """torch.compile puts a name of its own into the keys."""
    plain = {key.replace("_orig_mod.", ""): tensor for key, tensor in tensors.items()}
    if plain.keys() == tensors.keys():
        yield adapter.path
        return
    with TemporaryDirectory(prefix="carve-") as folder:
        yield adapter.write_copy(plain, Path(folder)).path


def grow_vocabulary(model: Any, size: int) -> None:
    """Make room for added tokens. They start as the mean token, so no run differs from another."""
    known = model.get_input_embeddings().weight.shape[0]
    if size == known:
        return
    model.resize_token_embeddings(size, mean_resizing=False)
    for embedding in (model.get_input_embeddings(), model.get_output_embeddings()):
        embedding.weight.data[known:] = embedding.weight.data[:known].mean(0)


def _fit_vocabulary(model: Any, tensors: Mapping[str, Tensor], trained_tokens: Any) -> None:
    lists = trained_tokens.values() if isinstance(trained_tokens, dict) else [trained_tokens or []]
    needed = 1 + max((index for indices in lists for index in indices), default=0)
    grow_vocabulary(model, max(needed, len(model.get_input_embeddings().weight)))
    embeddings = (model.get_input_embeddings(), model.get_output_embeddings())
    names = {name.rpartition(".")[2] for name, m in model.named_modules() if m in embeddings}
    endings = tuple(f".{n}{tail}" for n in names for tail in (".weight", ".base_layer.weight"))
    for key, tensor in tensors.items():
        if key.endswith(endings):
            grow_vocabulary(model, tensor.shape[0])
