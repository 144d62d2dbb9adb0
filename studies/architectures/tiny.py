"""A tiny model of any architecture, from its default config."""

import re
from contextlib import suppress
from typing import Any

import torch
import transformers as hf
from transformers.models.auto import modeling_auto

VOCABULARY = 1024
WINDOW = 16
MOST_PARAMETERS = 30_000_000
SIZES = {
    r"vocab_size(_per_layer_input)?": VOCABULARY,
    r"hidden_size|n_embd|d_model|dim|(word_)?embed(ding)?_(proj_)?(dim|size)|emb_dim|lru_width"
    r"|(out|attention)_hidden_size|(vision_output|projection|projector_input|projector_output)_dim"
    r"|(in|out)put_embedding_size": 64,
    r".*intermediate_size.*|.*ffn_(dim|hidden_size)|n_inner|d_ff|dff|d_inner|mlp_dim": 32,
    r"(num|n|encoder|decoder)_(attention_|decoder_attention_)?heads?": 4,
    r".*num_(global_)?(key_value|kv)_heads": 4,
    r"(global_|v_|swa_)?head_dim|kv_channels|d_kv|(q|kv|o)_lora_rank|linear_(key|value)_head_dim"
    r"|hidden_size_per_layer_input|index(er)?_head_dim": 16,
    r"qk_(rope|nope)_head_dim|rotary_dim|laurel_rank|(mamba_d_|ssm_)?state(_size)?": 8,
    r"(moe_)?(num|n)_(local_|routed_)?experts|linear_num_(key|value)_heads|index_n_heads"
    r"|zero_expert_num": 4,
    r"num_experts_per_tok(en)?|moe_topk|moe_k|top_k_experts|o_groups": 2,
    r"n_groups?|topk_group|first_k_dense_replace|mamba_n_groups": 1,
    r"mamba_(n|num)_heads|n_mamba_heads": 8,
    r"sliding_window|window_size|attention_chunk_size|attention_window_size": WINDOW,
    r"(mamba_)?chunk_size|mamba_d_head|mamba_head_dim": 16,
    r"mamba_d_ssm": 128,
}
DEPTH = r"(num|n)_(hidden_|decoder_)?layers?|(encoder|decoder)_layers|depth"
SWITCHES = {
    **{"num_kv_shared_layers": 2, "use_sliding_window": True, "is_decoder": True},
    **{"attn_layer_period": 2, "attn_layer_offset": 1, "attn_layer_indices": [1, 3]},
    **{"indexer_budget": WINDOW, "indexer_compress_ratio": 2, "indexer_kv_heads": 1},
}
"""So that four layers have each kind that the architecture offers."""
UNSET = r"num_experts_per_tok|n_routed_experts|n_shared_experts|index(er)?_(n_|kv_)?head(s|_dim)"
"""Some defaults leave these to the checkpoint."""


def names() -> list[str]:
    causal = modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES
    return sorted({*causal, *modeling_auto.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES})


def build(name: str) -> Any:
    """Raises where no small config gives a model that runs on text."""
    kind = hf.CONFIG_MAPPING[name]
    vision = name in modeling_auto.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES
    auto = hf.AutoModelForImageTextToText if vision else hf.AutoModelForCausalLM
    settings = kind().to_dict()

    def attempt(keep_heads: bool) -> Any:
        config = kind.from_dict(_shrunk(settings, keep_heads))
        with torch.device("meta"):
            if (size := auto.from_config(config).num_parameters()) > MOST_PARAMETERS:
                raise ValueError(f"It still has {size:,} parameters.")
        torch.manual_seed(0)
        model = auto.from_config(config, dtype=torch.float32).eval()
        if not model(input_ids=torch.arange(5, 45)[None], use_cache=False).logits.isfinite().all():
            raise ValueError("Its logits are not finite.")
        return model

    with suppress(Exception):
        return attempt(keep_heads=False)
    return attempt(keep_heads=True)


def _shrunk(settings: dict[str, Any], keep_heads: bool) -> dict[str, Any]:
    """`keep_heads` is for rotary sections, which are tied to the heads' size."""
    depth = settings.get("num_hidden_layers") or settings.get("num_layers")
    found: dict[str, Any] = {}
    for key, value in settings.items():
        size = next((size for names, size in SIZES.items() if re.fullmatch(names, str(key))), None)
        if isinstance(value, dict) and key != "id2label":
            value = _shrunk(value, keep_heads)
        elif isinstance(value, list) and len(value) == depth:
            kinds = [value[0], next((kind for kind in value if kind != value[0]), value[0])]
            value = [size] * 4 if size else kinds * 2
        elif key == "mlp_layer_types":
            value = ["dense", "sparse"] * 2
        elif key in SWITCHES:
            value = SWITCHES[key]
        elif value is None and re.fullmatch(UNSET, str(key)):
            value = size or 2
        elif str(key).endswith(("_token_id", "_token_index")) and value is not None:
            value = 0 if key[:3] in ("bos", "eos", "pad") else VOCABULARY - 1
        elif type(value) is int and re.fullmatch(DEPTH, str(key)):
            value = min(value, 4)
        elif type(value) is int and size and value > 0:
            value = size
        # It is derived from the others.
        if key != "per_layer_config":
            found[key] = value
    if "qk_rope_head_dim" in found:
        # Their configs derive these.
        found = {
            key: value for key, value in found.items() if key not in ("head_dim", "qk_head_dim")
        }
    if keep_heads and isinstance(found.get("num_attention_heads"), int):
        head = (
            settings.get("head_dim") or settings["hidden_size"] // settings["num_attention_heads"]
        )
        found |= {"num_attention_heads": 2, "hidden_size": 2 * head}
        found |= {k: n for k, n in (("head_dim", head), ("num_key_value_heads", 2)) if k in found}
    return found
