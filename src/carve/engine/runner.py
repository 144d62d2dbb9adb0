"""The one forward pass that scoring, statistics and training all use."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from types import MethodType
from typing import Any

import torch
from accelerate.utils.memory import clear_device_cache
from peft import PeftModel
from peft.tuners import lora
from torch import Tensor, nn
from transformers import GenerationConfig

from carve.engine.attention import IMPLEMENTATION, Attention, using
from carve.engine.batch import Batch, groups, pack, round_up, single
from carve.engine.encode import Example
from carve.engine.experts import open_experts
from carve.engine.hardware import halving, out_of_memory, spare_bytes
from carve.engine.structure import by_token, decoder_layers, plain_reach
from carve.progress import log, track

# On a CPU, larger batches fall out of the cache and run slower.
BATCH_TOKENS = {"cpu": 1024}
ACCELERATOR_BATCH_TOKENS = 8192
LEAST_TOKENS = 256
ACTIVATIONS = 2
"""A backward pass holds about this many numbers a token, times the weights over the width."""
MOST_TOKENS = 16_384
"""The largest batch, for work that saves whole passes by seeing all rows at once."""
MOST_STATES = 2**25
"""A narrow model takes more tokens than that, up to this many numbers in its hidden states."""


class Runner:
    """Takes over a model: it rewires the attention, so never pass one that a caller still uses."""

    def __init__(self, model: Any, packed: bool | None = None) -> None:
        self.model = model.get_base_model() if isinstance(model, PeftModel) else model
        self.model.generation_config = GenerationConfig()
        self.device: torch.device = self.model.get_input_embeddings().weight.device
        width = self.model.get_input_embeddings().weight.shape[1]
        self._spare_bytes = spare_bytes(self.model)
        numbers = ACTIVATIONS * self.model.num_parameters(exclude_embeddings=True) / width
        self.batch_tokens = self.tokens_that_fit(
            BATCH_TOKENS.get(self.device.type, ACCELERATOR_BATCH_TOKENS), numbers
        )
        self.most_tokens = max(MOST_TOKENS, min(MOST_STATES // width, 4 * MOST_TOKENS))
        # Only float32 kernels are not compiled for each shape.
        self._step = 8 if self.model.dtype == torch.float32 else 64
        self.layers = decoder_layers(self.model)
        _fuse_lora(self.model)
        open_experts(self.model)
        self._decoder_config = self.model.config.get_text_config()
        self._stock_attention = self._decoder_config._attn_implementation
        self.reach = plain_reach(self.model.config)
        # Llama 4 scales queries by a token's place in the run, from this many on.
        if floor := getattr(self._decoder_config, "floor_scale", 0):
            self.most_tokens = min(self.most_tokens, floor // 2)
            self.batch_tokens = min(self.batch_tokens, floor // 2)
        self.packed = self._can_pack() if packed is None else packed

    def tokens_that_fit(self, wanted: int, numbers: float) -> int:
        """Of `numbers` each, in a quarter of the spare memory: several such things coexist."""
        fitting = self._spare_bytes / 4 / (numbers * self.model.dtype.itemsize)
        return int(min(wanted, max(fitting, LEAST_TOKENS)))

    def packs(self, example: Example, extra: int = 0) -> bool:
        """Longer rows run alone, under the model's own windows and angles."""
        return self.packed and len(example) + extra <= self.reach

    def groups(self, examples: Sequence[Example], tokens: int | None = None) -> Iterator[list[int]]:
        short = [index for index, example in enumerate(examples) if self.packs(example)]
        for group in groups([examples[index] for index in short], tokens or self.batch_tokens):
            yield [short[index] for index in group]
        yield from ([index] for index, example in enumerate(examples) if not self.packs(example))

    def batch(self, examples: Sequence[Example]) -> Batch:
        return pack(examples, self._step) if self.packs(examples[0]) else single(*examples)

    def each_batch[Outcome](
        self, examples: Sequence[Example], work: Callable[[Batch], list[Outcome]], what: str
    ) -> list[Outcome]:
        """Run `work`, which gives one outcome a row, and return the outcomes in the rows' order."""
        outcomes: dict[int, Outcome] = {}
        for group in track(list(self.groups(examples)), what):
            done = halving(lambda rows: work(self.batch(rows)), [examples[i] for i in group])
            outcomes.update(zip(group, done, strict=True))
        return [outcomes[index] for index in range(len(examples))]

    def restarting[Outcome](self, work: Callable[[], Outcome]) -> Outcome:
        """For work that cannot resume: when memory runs out, start it again on halved batches."""
        while True:
            try:
                return work()
            except (RuntimeError, MemoryError) as error:
                if not out_of_memory(error) or self.most_tokens <= 1:
                    raise
            clear_device_cache(garbage_collection=True)
            self.most_tokens //= 2
            self.batch_tokens = min(self.batch_tokens, self.most_tokens)
            log.info("Out of memory; halving the batch")

    def logits(self, batch: Batch, slots: Tensor) -> Tensor:
        return self.forward(batch.tokens, batch.positions, batch.attention, slots)

    def forward(
        self, tokens: Tensor, positions: Tensor, attention: Attention | None, slots: Tensor
    ) -> Tensor:
        """Logits at `slots` only: the vocabulary projection is a large part of a small model."""
        padded = nn.functional.pad(slots, (0, round_up(len(slots), self._step // 4) - len(slots)))

        def select(_: nn.Module, inputs: tuple[Tensor, ...]) -> Tensor:
            return inputs[0][:, padded.to(inputs[0].device)]

        inputs = {"input_ids": tokens[None].to(self.device)}
        if attention is not None:
            inputs["position_ids"] = positions[None].to(self.device)
        with (
            self.model.get_output_embeddings().register_forward_pre_hook(select),
            self._under(attention),
        ):
            return self.model(**inputs, use_cache=False).logits.squeeze(0)[: len(slots)]

    @contextmanager
    def _under(self, attention: Attention | None) -> Iterator[None]:
        config = self._decoder_config
        config._attn_implementation = IMPLEMENTATION if attention else self._stock_attention
        try:
            with using(attention):
                yield
        finally:
            config._attn_implementation = self._stock_attention

    @torch.no_grad()
    def _can_pack(self) -> bool:
        """Try it. Recurrent layers, ALiBi and the like mix tokens outside the shared attention."""
        rows = [Example((5, 6), tuple(range(first, first + 6))) for first in (30, 20, 10)]
        # In half precision, rounding grows with depth until it hides any real difference.
        depth, tolerance = (len(self.layers), 1e-3) if self.model.dtype.itemsize > 2 else (2, 0.03)

        def states(batch: Batch) -> Tensor:
            seen: list[Any] = []
            with self.layers[:depth][-1].register_forward_hook(lambda *call: seen.append(call[2])):
                self.logits(batch, batch.predicting())
            return by_token(seen[0], len(batch.tokens))[batch.slots[-1]].float()

        expected, together = states(single(rows[-1])), pack(rows)
        assert together.attention is not None
        together.attention.kept = {}
        with suppress(Exception):  # A model that cannot take it fails in ways of its own.
            error = (states(together) - expected).norm(dim=1) / expected.norm(dim=1)
            if error.max() <= tolerance and len(together.attention.kept) == len(self.layers):
                return True
        log.info("This architecture cannot share a batch between rows; running them one by one")
        return False


def _fuse_lora(model: Any) -> None:
    for module in model.modules():
        plain = type(module) is lora.Linear and not module.lora_variant
        # fp16 keeps PEFT's own fp32 arithmetic, since A·h can overflow.
        if plain and not module.lora_bias["default"] and module.weight.dtype != torch.float16:
            module.forward = MethodType(_fused_forward, module)


def _fused_forward(layer: lora.Linear, inputs: Tensor) -> Tensor:
    """PEFT's sum, without its fp32 copies of the input and the output."""
    output = layer.base_layer(inputs)
    a, b = layer.lora_A["default"].weight, layer.lora_B["default"].weight
    inner = nn.functional.linear(inputs.to(output.device), a.to(output))
    rows = output.view(-1, output.shape[-1])
    if torch.is_grad_enabled():
        rows = rows.clone()  # Backpropagating through a view that was written to is slower.
    rows.addmm_(inner.flatten(0, -2), b.to(output).T, alpha=layer.scaling["default"])
    return rows.view_as(output)
