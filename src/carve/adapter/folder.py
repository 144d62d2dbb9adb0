"""An adapter as it lies on disk. Torch is imported late, so that bad input is named at once."""

import hashlib
import json
import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
lazy import torch
lazy from huggingface_hub import snapshot_download
lazy from safetensors.torch import load, save
lazy from torch import Tensor

from carve.adapter.kinds import check_config, check_shapes
from carve.errors import BadInput, first_line

CONFIG = "adapter_config.json"
WEIGHTS = "adapter_model.safetensors"
PICKLED_WEIGHTS = "adapter_model.bin"
RECORD = "carve.json"
# An allow-list: checkpoints and optimizer states hold the old weights, and a model card may quote
# the training rows.
TOKENIZER_FILES = (
    *("tokenizer.json", "tokenizer_config.json", "tokenizer.model", "special_tokens_map.json"),
    *("added_tokens.json", "vocab.json", "merges.txt", "chat_template.jinja", "chat_template.json"),
)
NAMED_TEMPLATES = "additional_chat_templates"


@dataclass(frozen=True)
class AdapterFolder:
    path: Path
    name: str
    config: dict[str, Any]
    weights: Path
    loaded_base: Any = None
    """The base model, where the caller had it loaded already."""

    def tensors(self) -> dict[str, Tensor]:
        if self.weights.name == PICKLED_WEIGHTS:
            return _unpickle(self.weights)

        return load(self.weights.read_bytes())

    def companions(self) -> list[Path]:
        """The files besides the weights that decide how the adapter behaves."""
        return [self.path / n for n in (CONFIG, *TOKENIZER_FILES) if (self.path / n).is_file()]

    def hashes(self) -> dict[str, str]:
        return {file.name: file_hash(file) for file in (self.weights, *self.companions())}

    def tokenizer_hashes(self) -> dict[str, str]:
        named = self.path.glob(f"{NAMED_TEMPLATES}/*.jinja")
        return {f.name: file_hash(f) for f in (*self.companions(), *named) if f.name != CONFIG}

    def write_copy(self, tensors: dict[str, Tensor], target: Path) -> AdapterFolder:
        """Write this adapter with other weights."""

        target.mkdir(parents=True, exist_ok=True)
        separate = {key: tensor.contiguous().clone() for key, tensor in tensors.items()}
        (target / WEIGHTS).write_bytes(save(separate, metadata={"format": "pt"}))
        for file in self.companions():
            shutil.copyfile(file, target / file.name)
        return open_adapter(target)


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def open_adapter(source: str | os.PathLike[str]) -> AdapterFolder:
    """Find and check an adapter, given as a folder or as a name on the Hugging Face Hub."""
    name, path = str(source), _locate(source)
    if not (path / CONFIG).is_file():
        inner = sorted(found.parent.name for found in path.glob(f"*/{CONFIG}"))
        hint = f" Adapters lie in its subfolders; pass one: {', '.join(inner)}." if inner else ""
        raise BadInput(f"{name} has no {CONFIG}, so it is not a PEFT adapter.{hint}")
    try:
        config = dict(json.loads((path / CONFIG).read_text(encoding="utf-8-sig")))
    except (ValueError, TypeError) as error:
        raise BadInput(f"{path / CONFIG} is not a JSON object: {first_line(error)}") from error
    check_config(config, name)
    weights = next((path / n for n in (WEIGHTS, PICKLED_WEIGHTS) if (path / n).is_file()), None)
    if weights is None:
        raise BadInput(f"{name} has neither {WEIGHTS} nor {PICKLED_WEIGHTS}.")
    check_shapes(_shapes(weights), name)
    return AdapterFolder(path, name, config, weights)


def _locate(source: str | os.PathLike[str]) -> Path:
    path = Path(source).expanduser()
    if path.is_dir():
        return path
    if path.exists():
        raise BadInput(f"{source} is a file. Pass the adapter's folder: {path.parent}")
    if not isinstance(source, str) or not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", source):
        raise BadInput(f"{source}: no such adapter folder.")

    wanted = [CONFIG, f"*/{CONFIG}", WEIGHTS, PICKLED_WEIGHTS, RECORD, *TOKENIZER_FILES]
    wanted.append(f"{NAMED_TEMPLATES}/*.jinja")
    try:
        return Path(snapshot_download(source, allow_patterns=wanted))
    except Exception as error:  # The client raises its own errors and its HTTP library's.
        raise BadInput(
            f"{source} is no folder here, and the Hugging Face Hub did not supply it: "
            f"{first_line(error)}"
        ) from error


def _shapes(weights: Path) -> dict[str, tuple[int, ...]]:
    if weights.name == PICKLED_WEIGHTS:
        return {key: tuple(tensor.shape) for key, tensor in _unpickle(weights).items()}
    try:
        with safe_open(weights, framework="numpy") as file:
            return {key: tuple(file.get_slice(key).get_shape()) for key in list(file.keys())}
    except SafetensorError as error:
        raise BadInput(
            f"{weights} is damaged, incomplete or a Git LFS pointer: {first_line(error)}"
        ) from error


def _unpickle(weights: Path) -> dict[str, Tensor]:

    try:
        loaded = torch.load(weights, map_location="cpu", weights_only=True)
        return {key: tensor.detach() for key, tensor in loaded.items()}
    except Exception as error:  # A damaged pickle can raise nearly anything.
        raise BadInput(
            f"{weights} is damaged or holds objects other than tensors. CARVE runs no pickled "
            "code; save the adapter as safetensors."
        ) from error
