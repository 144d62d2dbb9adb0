"""What one model does on each probe."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from carve.model.answer import answers, probabilities
from carve.model.encode import Encoder
from carve.model.runner import Runner
from carve.probes.row import Probe


@dataclass(frozen=True)
class Observation:
    p: float
    """exp(mean log-probability) of the likeliest accepted answer."""
    text: str | None = None
    """The greedy continuation, if one was generated."""


Observed = dict[Probe, Observation]


def observe(runner: Runner, encoder: Encoder, probes: Iterable[Probe], decode: bool) -> Observed:
    encoded = {p: [encoder.encode(p, answer) for answer in p.answers] for p in probes if p.answers}
    # Decoding follows the longest answer, which leaves room for any other.
    decoded = [max(examples, key=len) for examples in encoded.values()] if decode else []
    found = dict(zip(decoded, answers(runner, encoder, decoded), strict=True))
    rest = list(dict.fromkeys(e for row in encoded.values() for e in row if e not in found))
    likelihood = dict(zip(rest, probabilities(runner, rest), strict=True))
    likelihood |= {example: answer.probability for example, answer in found.items()}
    return {
        probe: Observation(
            float(np.max([likelihood[example] for example in examples])),
            encoder.decode(found[max(examples, key=len)].tokens) if decode else None,
        )
        for probe, examples in encoded.items()
    }
