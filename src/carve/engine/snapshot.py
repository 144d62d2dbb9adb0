"""Take a caller's loaded PEFT model apart, without touching it."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from peft import PeftModel
from peft.tuners.tuners_utils import BaseTunerLayer
from peft.utils.other import AuxiliaryTrainingWrapper
from torch import nn

from carve.adapter.folder import AdapterFolder, open_adapter
from carve.engine.load import twin
from carve.errors import BadInput


def snapshot(model: Any, tokenizer: Any, folder: Path) -> AdapterFolder:
    if not isinstance(model, PeftModel):
        raise BadInput(f"Expected a folder, a hub name or a PeftModel, not {type(model).__name__}.")
    if len(model.active_adapters) != 1:
        raise BadInput("Several adapters are active in this model. Choose one with set_adapter.")
    if any(isinstance(m, BaseTunerLayer) and m.merged for m in model.modules()):
        raise BadInput("The adapter is merged into the base weights. Call unmerge_adapter first.")
    if getattr(model.active_peft_config, "bias", "none") != "none":
        raise BadInput(
            "This adapter trained the base model's biases, so the loaded model no longer holds "
            "the base model. Save the adapter, and pass its folder."
        )
    copy, name = twin(model), model.active_adapters[0]
    copy.save_pretrained(folder, selected_adapters=[name])
    saved = folder if name == "default" else folder / name
    if tokenizer is not None:
        tokenizer.save_pretrained(saved)
    base = copy.get_base_model()
    _unwrap(base)
    vars(base).pop("peft_config", None)
    return replace(open_adapter(saved), name="the loaded adapter", loaded_base=base)


def _unwrap(module: nn.Module) -> None:
    """Not PEFT's `unload`, which would keep the trained copies of modules_to_save."""
    for name, child in module.named_children():
        if isinstance(child, AuxiliaryTrainingWrapper):
            child = child.original_module
        if isinstance(child, BaseTunerLayer):
            child = child.get_base_layer()
        setattr(module, name, child)
        _unwrap(child)
