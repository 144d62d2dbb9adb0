"""Distances between two models' predictions, for probes that came without answers."""

from collections.abc import Iterable

import torch

from carve.data.row import Probe
from carve.engine.batch import Batch
from carve.engine.encode import Encoder
from carve.engine.runner import Runner


@torch.no_grad()
def distances(
    first: Runner, second: Runner, encoder: Encoder, probes: Iterable[Probe]
) -> dict[Probe, float]:
    """Total variation between the next-token distributions, averaged along the row's answer."""
    answered = [probe for probe in probes if probe.answers]

    def work(batch: Batch) -> list[float]:
        sizes = [len(example.answer) for example in batch.examples]
        ours, theirs = (r.logits(batch, batch.predicting()).split(sizes) for r in (first, second))
        found = []
        for one, other in zip(ours, theirs, strict=True):
            # An adapter that added tokens has a longer vocabulary than its base model.
            shared = min(one.shape[1], other.shape[1])
            p, q = (row.softmax(-1, dtype=torch.float32)[:, :shared] for row in (one, other))
            found.append(1 - float(torch.minimum(p, q).sum(1).mean()))
        return found

    examples = [encoder.encode(probe, probe.answers[0]) for probe in answered]
    return dict(zip(answered, first.each_batch(examples, work, "Comparing"), strict=True))
