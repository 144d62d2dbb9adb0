"""Which adapter configurations can be edited."""

from collections.abc import Iterable, Mapping
from typing import Any

from carve.errors import BadInput

# Settings that leave each layer's update as scale·B·A. Any other must be switched off, because a
# variant that we do not know could keep the capability where no edit or score looks.
UNDERSTOOD = frozenset(
    {
        *("peft_type", "peft_version", "task_type", "auto_mapping", "inference_mode"),
        *("base_model_name_or_path", "revision", "runtime_config", "megatron_core"),
        *("r", "lora_alpha", "rank_pattern", "alpha_pattern", "use_rslora", "use_dora"),
        *("target_modules", "exclude_modules", "layers_to_transform", "layers_pattern"),
        *("lora_dropout", "fan_in_fan_out", "init_lora_weights", "eva_config"),
        *("bias", "lora_bias", "modules_to_save", "trainable_token_indices"),
        *("ensure_weight_tying", "target_parameters", "qalora_group_size"),
        # These only describe an initialisation; init_lora_weights says if it is still in force.
        *("loftq_config", "corda_config", "lora_ga_config", "astra_config"),
    }
)
INITS_THAT_KEEP_THE_BASE = (True, False, None, "gaussian", "eva", "orthogonal", "nora", "mica")
VARIANT_NAMES = {"alora_invocation_tokens": "aLoRA"}
TRAINERS = ("unsloth", "axolotl", "swift", "trl_", "llamafactory")
"""They leave notes of their own in the config."""
FACTOR_SUFFIXES = (".lora_A.weight", ".lora_B.weight")


def check_config(config: Mapping[str, Any], where: str) -> None:
    if "peft_type" not in config and "lora_parameters" in config:
        raise BadInput(
            f"{where} is an MLX adapter, and only PEFT's format is read. Convert it: transpose "
            "each lora_a and lora_b, name them lora_A.weight and lora_B.weight, and write a "
            "LoraConfig with lora_alpha = scale × rank."
        )
    if config.get("peft_type") != "LORA":
        raise BadInput(f"{where}: peft_type is {config.get('peft_type')!r}; only LORA is edited.")
    init = config.get("init_lora_weights")
    if init not in INITS_THAT_KEEP_THE_BASE:
        raise BadInput(
            f"{where}: init_lora_weights is {init!r}, so this adapter belongs to changed base "
            "weights. Convert it to a plain LoRA first (in PEFT: save_pretrained with "
            "path_initial_model_for_weight_conversion)."
        )
    for setting, value in config.items():
        if value and setting not in UNDERSTOOD and not setting.startswith(TRAINERS):
            variant = VARIANT_NAMES.get(setting, "a LoRA variant that CARVE does not know")
            raise BadInput(f"{where}: {setting} is set ({variant}), which cannot be edited.")


def check_shapes(shapes: Mapping[str, tuple[int, ...]], where: str) -> None:
    factors = {key: shape for key, shape in shapes.items() if key.endswith(FACTOR_SUFFIXES)}
    if not factors:
        raise BadInput(
            f"{where} holds no lora_A.weight or lora_B.weight tensor, so there is nothing to "
            "edit. Save the adapter with PEFT's save_pretrained."
        )
    for key, shape in factors.items():
        if len(shape) < 2 or 0 in shape:
            raise BadInput(
                f"{where}: {key} has the shape {list(shape)}. A ZeRO-3 or FSDP run saves such "
                "tensors when its shards were not gathered; gather them and save again."
            )


def carried_over(config: Mapping[str, Any], keys: Iterable[str]) -> list[str]:
    """Name the trained parts that are not LoRA factors of a linear layer; no edit changes them."""
    saved_modules = config.get("modules_to_save") or []
    parts = set()
    for key in keys:
        if key.endswith(FACTOR_SUFFIXES) or "lora_magnitude_vector" in key:
            continue
        if "lora_embedding" in key:
            parts.add("embedding LoRA")
        elif "trainable_tokens" in key:
            parts.add("trainable tokens")
        elif key.endswith("lora_B.bias"):
            parts.add("lora_bias")
        elif any(name in key for name in saved_modules):
            parts.add("modules_to_save")
        elif key.endswith(".bias"):
            parts.add("trained biases")
        else:
            parts.add("saved embedding weights")
    return sorted(parts)
