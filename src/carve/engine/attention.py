"""Attention over a run of tokens that holds many rows.

Every other part of a transformer treats each token alone. So this function, registered with
transformers, is all that a stock model needs in order to run without padding.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Protocol

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

IMPLEMENTATION = "carve"
UNSUPPORTED = ("s_aux", "softcap", "position_bias")
"""Sinks, a cap and a bias on the scores. A short trial may not show their effect."""
KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
"""Not cuDNN's, which is planned anew for every shape, and nearly every batch has its own."""


class Attention(Protocol):
    def __call__(self, layer: nn.Module, q: Tensor, k: Tensor, v: Tensor, scale: float) -> Tensor:
        """Takes and returns [tokens, heads, head size]."""


_current: ContextVar[Attention | None] = ContextVar("attention", default=None)


@contextmanager
def using(attention: Attention | None) -> Iterator[None]:
    token = _current.set(attention)
    try:
        with sdpa_kernel(KERNELS):
            yield
    finally:
        _current.reset(token)


def _dispatch(
    module: nn.Module, query: Tensor, key: Tensor, value: Tensor, *_: Any, **settings: Any
) -> tuple[Tensor, None]:
    attention = _current.get()
    if attention is None or any(settings.get(name) is not None for name in UNSUPPORTED):
        raise NotImplementedError("This attention needs a packed batch, and plain scores.")
    q, k, v = (states[0].transpose(0, 1) for states in (query, key, value))
    scale = settings.get("scaling") or q.shape[-1] ** -0.5
    return attention(module, q, k, v, scale)[None], None


AttentionInterface.register(IMPLEMENTATION, _dispatch)


def _causal_mask(positions: Tensor, width: int, like: Tensor) -> Tensor:
    """Key j of a row is its position j, so a row's unused keys lie in every query's future."""
    distance = positions.to(like.device)[:, None, :, None] - torch.arange(width, device=like.device)
    hidden = distance < 0
    return like.new_zeros(hidden.shape).masked_fill_(hidden, -torch.inf)


class PackedAttention:
    """Gathers each row's tokens from the run, attends, and puts the results back."""

    def __init__(
        self, queries: Tensor, keys: Tensor, outputs: Tensor, *, positions: Tensor
    ) -> None:
        self.queries, self.keys, self.outputs = queries, keys, outputs
        self.positions = positions[queries]
        self.kept: dict[nn.Module, tuple[Tensor, Tensor]] | None = None
        self._plans: dict[tuple[Any, ...], tuple[Tensor, ...]] = {}

    def __call__(self, layer: nn.Module, q: Tensor, k: Tensor, v: Tensor, scale: float) -> Tensor:
        if self.kept is not None:
            self.kept[layer] = k, v
        dtype = q.dtype
        if q.device.type == "cpu":
            # There the fp32 kernel is the faster one, by far so in the backward pass.
            q, k, v = (
                t.to(torch.float32, memory_format=torch.contiguous_format) for t in (q, k, v)
            )
        if len(self.queries) == 1:
            # One row is its own run. A long one is spared a mask that grows with its square.
            q, k, v = (states.transpose(0, 1)[None] for states in (q, k, v))
            alone = scaled_dot_product_attention(
                q, k, v, is_causal=True, scale=scale, enable_gqa=True
            )
            return alone[0].transpose(0, 1).to(dtype).contiguous()
        queries, keys, outputs, mask = self._plan(q, k.shape[1])
        blocks, shared_heads = len(self.queries), k.shape[1]
        attended = scaled_dot_product_attention(
            q.reshape(-1, q.shape[-1])
            .index_select(0, queries)
            .view(blocks, shared_heads, -1, q.shape[-1]),
            k.contiguous().index_select(0, keys).unflatten(0, (blocks, -1)).transpose(1, 2),
            v.contiguous().index_select(0, keys).unflatten(0, (blocks, -1)).transpose(1, 2),
            attn_mask=mask,
            scale=scale,
        )
        flat = attended.to(dtype).reshape(-1, v.shape[-1])
        return flat.index_select(0, outputs).view(*q.shape[:2], -1)

    def forget_plans(self) -> None:
        self._plans.clear()

    def _plan(self, q: Tensor, shared_heads: int) -> tuple[Tensor, ...]:
        """Heads that share a key head become further queries of it, so that no key is repeated."""
        heads, width = q.shape[1], self.queries.shape[1]
        name = (q.device, q.dtype, heads, shared_heads)
        if name not in self._plans:
            head = torch.arange(heads)
            queries = self.queries[:, None, :] * heads + head[:, None]
            block, offset = self.outputs[:, None] // width, self.outputs[:, None] % width
            outputs = (block * heads + head) * width + offset
            positions = self.positions.repeat(1, heads // shared_heads)
            self._plans[name] = (
                *(index.flatten().to(q.device) for index in (queries, self.keys, outputs)),
                _causal_mask(positions, self.keys.shape[1], q),
            )
        return self._plans[name]


class CachedAttention:
    """One new token a row, against keys and values kept in place."""

    def __init__(self, cache: dict[nn.Module, tuple[Tensor, Tensor]]) -> None:
        self.cache = cache

    def move_to(self, positions: Tensor) -> None:
        self.positions = positions
        self.width = int(positions.max()) + 1
        self._plans: dict[torch.device, tuple[Tensor, ...]] = {}

    def keep_rows(self, rows: Tensor) -> None:
        for layer, (k, v) in self.cache.items():
            self.cache[layer] = k[rows.to(k.device)], v[rows.to(k.device)]

    def __call__(self, layer: nn.Module, q: Tensor, k: Tensor, v: Tensor, scale: float) -> Tensor:
        if q.device not in self._plans:
            self._plans[q.device] = (
                torch.arange(len(q), device=q.device),
                self.positions.to(q.device),
                _causal_mask(self.positions[:, None], self.width, q),
            )
        rows, positions, mask = self._plans[q.device]
        keys, values = self.cache[layer]
        keys[rows, positions], values[rows, positions] = k, v
        attended = scaled_dot_product_attention(
            q.unflatten(1, (k.shape[1], -1)),
            keys[:, : self.width].transpose(1, 2),
            values[:, : self.width].transpose(1, 2),
            attn_mask=mask,
            scale=scale,
        )
        return attended.flatten(1, 2)
