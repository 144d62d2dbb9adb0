"""How likely an adapter that knows only the retain rows would find each token of an answer."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

import torch
from torch import Tensor

from carve.engine.encode import Example

SHARED = 0.5
"""A token that is likelier than this is phrasing, and says nothing of the row."""


class UsualTokens:
    """By the share of retain answers that go on alike after the same one or two tokens."""

    def __init__(self, retain: Sequence[Example]) -> None:
        self._following: dict[tuple[int, ...], Counter[int]] = defaultdict(Counter)
        for row in {row.answer: row for row in retain}.values():
            for leads, token in _steps(row):
                for lead in leads:
                    self._following[lead][token] += 1

    def __call__(self, row: Example) -> Tensor:
        """What copies the prompt is certain."""
        copied = set(pairwise(row.prompt))

        def share(lead: tuple[int, ...], token: int) -> float:
            seen = self._following.get(lead, Counter())
            return seen[token] / (seen.total() + 1) * (seen[token] > 1)

        return torch.tensor(
            [
                1.0 if (leads[0][0], token) in copied else max(share(x, token) for x in leads)
                for leads, token in _steps(row)
            ]
        )


def _steps(row: Example) -> Iterator[tuple[list[tuple[int, ...]], int]]:
    tokens = row.tokens
    for at in range(len(row.prompt), len(tokens)):
        yield [tokens[at - 1 : at], tokens[max(at - 2, 0) : at]], tokens[at]
