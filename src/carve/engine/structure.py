"""What transformers' modules and configs say of a model's shape."""

import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from typing import Any

import torch
from torch import Tensor, nn

from carve.errors import BadInput

_REACH = re.compile(
    r"sliding_window$|window_size|attention_chunk_size|index_topk|indexer_budget|floor_scale"
)
_ROPE_THAT_FOLLOWS_LENGTH = ("longrope", "dynamic")


@torch.no_grad()
def decoder_layers(model: Any) -> list[nn.Module]:
    """The largest stack of modules that text passes through, without those that it skips."""
    stacks = [module for module in model.modules() if isinstance(module, nn.ModuleList)]
    ran: set[nn.Module] = set()
    heads: list[torch.Size] = []
    tokens = torch.arange(5, 10, device=model.get_input_embeddings().weight.device)[None]
    with ExitStack() as hooks:
        for layer in (layer for stack in stacks for layer in stack if layer is not None):
            hooks.enter_context(layer.register_forward_pre_hook(lambda module, _: ran.add(module)))
        if (head := model.get_output_embeddings()) is not None:
            hooks.enter_context(
                head.register_forward_pre_hook(lambda _, x: heads.append(x[0].shape))
            )
        model(input_ids=tokens, use_cache=False)
    if [shape[:-1] for shape in heads] != [tokens.shape]:
        raise BadInput(f"{type(model).__name__} has no output head that reads one state a token.")
    used = [[layer for layer in stack if layer in ran] for stack in stacks]
    if not any(used):
        raise BadInput(f"{type(model).__name__} has no stack of decoder layers.")
    return max(used, key=lambda layers: sum(p.numel() for x in layers for p in x.parameters()))


def plain_reach(config: Any) -> int:
    """Up to this length, each token attends to all before it, at angles that stay the same."""
    return min(_reaches(config.get_text_config().to_dict()), default=2**31)


def _reaches(settings: Mapping[str, Any]) -> Iterator[int]:
    for name, value in settings.items():
        if isinstance(value, Mapping):
            yield from _reaches(value)
        elif _REACH.search(str(name)) and type(value) is int and value > 0:
            yield value
    if settings.get("rope_type") in _ROPE_THAT_FOLLOWS_LENGTH:
        yield settings.get("original_max_position_embeddings") or 2**31


def by_token(output: Any, count: int) -> Tensor:
    """A layer's output as [tokens, width], whatever further axes it has."""
    states = output[0] if isinstance(output, tuple | list) else output
    axes = [axis for axis, size in enumerate(states.shape[:-1]) if size == count]
    if not axes:
        raise BadInput("This model's layers do not keep one state for each token.")
    after_batch = (axis for axis in axes if axis and states.shape[axis - 1] == 1)
    return states.movedim(next(after_batch, axes[0]), 0).flatten(1)
