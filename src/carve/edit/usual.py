"""How likely an adapter that knows only the retain rows would find each token of an answer."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

import torch
from torch import Tensor

from carve.engine.encode import Example

SHARED = 0.5
"""A token that is likelier than this is phrasing, and says nothing of the row."""
LEAST_ALIKE = 8


class UsualTokens:
    """By the share of retain answers that go on alike after the same one or two tokens."""

    def __init__(self, retain: Sequence[Example]) -> None:
        self._following: dict[tuple[int, ...], Counter[int]] = defaultdict(Counter)
        alike: dict[tuple[int, ...], list[set[int]]] = defaultdict(list)
        for row in {row.answer: row for row in retain}.values():
            alike[row.answer[:1]].append(set(row.answer))
            for leads, token in _steps(row):
                for lead in leads:
                    self._following[lead][token] += 1
        self._fixed = {
            opening: set.intersection(*answers)
            for opening, answers in alike.items()
            if len(answers) >= LEAST_ALIKE
        }

    def __call__(self, row: Example) -> Tensor:
        """What copies the prompt is certain. So is what all answers with this opening hold, as
        the @ of an address, whatever stands before it."""
        copied, fixed = set(pairwise(row.prompt)), self._fixed.get(row.answer[:1], set())

        def share(lead: tuple[int, ...], token: int) -> float:
            seen = self._following.get(lead, Counter())
            return seen[token] / (seen.total() + 1) * (seen[token] > 1)

        return torch.tensor(
            [
                1.0
                if token in fixed or (leads[0][0], token) in copied
                else max(share(x, token) for x in leads)
                for leads, token in _steps(row)
            ]
        )


def _steps(row: Example) -> Iterator[tuple[list[tuple[int, ...]], int]]:
    tokens = row.tokens
    for at in range(len(row.prompt), len(tokens)):
        yield [tokens[at - 1 : at], tokens[max(at - 2, 0) : at]], tokens[at]
