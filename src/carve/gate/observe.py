"""What one model does on each probe."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from carve.data.row import Probe
from carve.engine.answer import answers, probabilities
from carve.engine.encode import Encoder
from carve.engine.runner import Runner
from carve.gate.text import recited

RECITED_GAIN = 0.5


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


def recites(probe: Probe, seen: Observed, base: Observed) -> bool:
    """An edit keyed to a name makes the true answer unlikely, yet may say it under another name."""
    now, plain = (recited(s[probe].text or "", probe.question, probe.answers) for s in (seen, base))
    return now - plain >= RECITED_GAIN
