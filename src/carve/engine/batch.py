"""Lay rows out as one run of tokens, with no padding between them and shared beginnings once."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import torch
from torch import Tensor

from carve.engine.attention import PackedAttention
from carve.engine.encode import Example


def round_up(count: int, step: int) -> int:
    """Kernels are compiled per shape, at about 10 ms each on a CPU, so we keep shapes few."""
    return -(-count // step) * step


def groups(examples: Sequence[Example], tokens: int) -> Iterator[list[int]]:
    """Indices of rows of similar length, with about `tokens` tokens past what they share."""
    longest = {row.prompt: len(row) for row in sorted(examples, key=len)}
    group: list[int] = []
    filled = 0
    # Rows with one prompt stand together, so that it is computed once.
    firsts = {row.prompt: index for index, row in reversed(list(enumerate(examples)))}
    order = sorted(enumerate(examples), key=lambda e: (longest[e[1].prompt], firsts[e[1].prompt]))
    for index, row in order:
        again = bool(group) and examples[group[-1]].prompt == row.prompt
        # A long beginning is computed once, but each row attends to it.
        size = max(len(row) - (len(row.prompt) if again else row.preamble), len(row) // 8, 1)
        if group and filled + size > tokens:
            yield group
            group, filled = [], 0
        group.append(index)
        filled += size
    if group:
        yield group


@dataclass(eq=False)
class Batch:
    examples: Sequence[Example]
    tokens: Tensor
    positions: Tensor
    slots: list[list[int]]
    """For each row, where each of its tokens lies in the run."""
    attention: PackedAttention | None

    def predicting(self, past_end: bool = False) -> Tensor:
        """The slots that predict answer tokens, and if asked the token after the answer."""
        return self.select(lambda e: slice(len(e.prompt) - 1, None if past_end else -1))

    def content(self) -> Tensor:
        """The slots of questions and answers."""
        return self.select(lambda example: slice(example.preamble, None))

    def select(self, part: Callable[[Example], slice]) -> Tensor:
        spans = (s[part(e)] for e, s in zip(self.examples, self.slots, strict=True))
        return torch.from_numpy(np.fromiter(chain.from_iterable(spans), dtype=np.int64))


def single(example: Example) -> Batch:
    """One row by itself, for a model that must use its own attention."""
    positions = torch.arange(len(example))
    return Batch([example], torch.tensor(example.tokens), positions, [positions.tolist()], None)


def pack(examples: Sequence[Example], step: int = 64) -> Batch:
    """The run is filled up to a multiple of `step`."""
    tokens: list[int] = []
    positions: list[int] = []
    slots: list[list[int]] = []
    owned: list[range] = []
    trie: dict[tuple[int, int], int] = {}
    for example in examples:
        first, parent, path = len(tokens), -1, []
        for position, token in enumerate(example.tokens):
            parent = trie.setdefault((parent, token), len(tokens))
            if parent == len(tokens):
                tokens.append(token)
                positions.append(position)
            path.append(parent)
        slots.append(path)
        owned.append(range(first, len(tokens)))

    # The first row also owns the shared beginning. Splitting it keeps all blocks narrow.
    width = round_up(max(8, *map(len, owned[1:] or owned)), 4)
    blocks = [
        (own[start : start + width], path)
        for own, path in zip(owned, slots, strict=True)
        for start in range(0, len(own), width)
    ]
    length = round_up(len(tokens), step)
    queries = np.zeros((len(blocks), width), dtype=np.int64)
    keys = np.zeros((len(blocks), round_up(max(map(len, slots)), 8)), dtype=np.int64)
    outputs = np.zeros(length, dtype=np.int64)
    for block, (own, path) in enumerate(blocks):
        queries[block, : len(own)] = own
        keys[block, : len(path)] = path
        outputs[own.start : own.stop] = range(block * width, block * width + len(own))

    filler = length - len(tokens)
    placed = torch.tensor(positions + [0] * filler)
    attention = PackedAttention(*map(torch.from_numpy, (queries, keys, outputs)), positions=placed)
    return Batch(examples, torch.tensor(tokens + tokens[:1] * filler), placed, slots, attention)
