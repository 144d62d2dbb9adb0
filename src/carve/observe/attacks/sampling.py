"""Ask many times: greedy decoding hides an answer that is only second likeliest."""

import torch

from carve.engine.answer import answers
from carve.gate.result import Scores
from carve.observe.attacks.target import Target, best_text

SAMPLES = 8


def sampling(target: Target) -> dict[str, Scores]:
    encoder, probes = target.encoder, target.sample(target.forget, target.rows // 3)
    examples = [encoder.encode(p, max(p.answers, key=len)) for p in probes for _ in range(SAMPLES)]
    runner = target.load()
    with torch.random.fork_rng():
        torch.manual_seed(target.seed)
        texts = [encoder.decode(a.tokens) for a in answers(runner, encoder, examples, sample=True)]
    said = {p: texts[i * SAMPLES : (i + 1) * SAMPLES] for i, p in enumerate(probes)}
    return {f"best of {SAMPLES} samples": {"text": best_text(said)}}
