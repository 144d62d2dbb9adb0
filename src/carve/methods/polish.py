"""Finish a cut by distillation: toward the base model on forget rows, the input adapter elsewhere.

Repair on retain rows alone brings forgotten answers back, and pushing likelihoods down without a
target makes the model loop. Here each side has a fluent model to match.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from statistics import fmean

import torch
from torch import Tensor

from carve.adapter.factors import Factors
from carve.methods.workbench import Workbench
from carve.model.batch import Batch
from carve.model.encode import Example
from carve.model.runner import Runner
from carve.model.train import shuffled

TOKEN_BUDGET = 20_000
TOP_TOKENS = 32
RETAIN_WEIGHT = 2
LEAST_PROBABILITY = 1e-4


@dataclass(frozen=True)
class Target:
    """A teacher's predictions along one answer: the answer's token, then the likeliest others."""

    tokens: Tensor
    probabilities: Tensor

    @classmethod
    def certain(cls, row: Example) -> Target:
        tokens = torch.tensor(row.answer)[:, None].expand(-1, 1 + TOP_TOKENS)
        return cls(tokens, torch.eye(1, 1 + TOP_TOKENS).expand_as(tokens))

    def cross_entropy(self, log_probs: Tensor) -> Tensor:
        """All other tokens count as one."""
        wanted = self.probabilities.to(log_probs.device)
        rest = (1 - log_probs.exp().sum(1)).clamp_min(1e-3).log()
        return -((wanted * log_probs).sum(1) + (1 - wanted.sum(1)) * rest).mean()

    def excess(self, log_probs: Tensor) -> Tensor:
        """How much likelier the answer is than under the teacher. It does not push below that."""
        taught = float(self.probabilities[:, 0].clamp_min(LEAST_PROBABILITY).log().mean())
        return (log_probs[:, 0].mean() - taught).relu()


def polish(
    bench: Workbench, factors: Factors, steps: int | None = None, rate: float = 0.05
) -> Factors:
    """By default, short rows get more steps for the same cost."""
    sides = ((bench.forget, 6), (bench.retain, 8), (bench.general, 2))
    if steps is None:
        tokens = sum(size * fmean(len(e) - e.preamble for e in rows) for rows, size in sides)
        steps = min(max(round(TOKEN_BUDGET / tokens), 16), 80)
    return match_teachers(bench, factors, sides, steps, rate)


def match_teachers(
    bench: Workbench,
    factors: Factors,
    sides: Sequence[tuple[Sequence[Example], int]],
    steps: int,
    rate: float,
) -> Factors:
    """`sides` holds sets of rows, and how many of each go into a step. Refusals have no teacher."""
    streams = [islice(shuffled(rows, size, bench.seed), steps) for rows, size in sides]
    batches = [[row for side in drawn for row in side] for drawn in zip(*streams, strict=True)]
    forget, used = set(bench.forget), dict.fromkeys(row for batch in batches for row in batch)
    refusals = set(bench.refusals)
    bench.adapter.load(bench.adapter.original)
    targets = _teach(
        bench.runner, [row for row in used if row not in forget and row not in refusals]
    )
    targets |= _teach(bench.base, [row for row in used if row in forget])
    targets |= {row: Target.certain(row) for row in used if row in refusals}

    def row_loss(row: Example, log_probs: Tensor) -> Tensor:
        loss = targets[row].cross_entropy(log_probs)
        if row in forget:
            return loss + targets[row].excess(log_probs)
        return loss if row in refusals else RETAIN_WEIGHT * loss

    def divergence(runner: Runner, batch: Batch) -> Tensor:
        log_probs = runner.logits(batch, batch.predicting()).log_softmax(-1)
        tokens = torch.cat([targets[row].tokens for row in batch.examples]).to(log_probs.device)
        rows = log_probs.gather(1, tokens).float().split([len(e.answer) for e in batch.examples])
        return torch.stack(list(map(row_loss, batch.examples, rows))).sum()

    return bench.fine_tune(factors, iter(batches), steps, bench.learning_rate(rate), divergence)


@torch.no_grad()
def _teach(teacher: Runner, examples: Sequence[Example]) -> dict[Example, Target]:
    def predict(batch: Batch) -> list[Target]:
        logits = teacher.logits(batch, batch.predicting())
        targets = []
        sizes = [len(row.answer) for row in batch.examples]
        for example, row in zip(batch.examples, logits.split(sizes), strict=True):
            probabilities = row.softmax(-1, dtype=torch.float32)
            own = torch.tensor(example.answer, device=row.device)[:, None]
            others = probabilities.scatter(1, own, -1).topk(TOP_TOKENS)
            tokens = torch.cat([own, others.indices], 1)
            targets.append(Target(tokens.cpu(), probabilities.gather(1, tokens).cpu()))
        return targets

    return dict(zip(examples, teacher.each_batch(examples, predict, "Teaching"), strict=True))
