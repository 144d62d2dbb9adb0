"""MAAT: projected ascent, rank pruning, task-vector negation, and a four-term repair.

Its ablations: A repairs by KL alone; B adds the hidden-state and entropy terms; C also prunes
attention modules; D is B with negation and the task-vector term, which is the whole method.
"""

from __future__ import annotations

import math
import random
from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import cosine_similarity

from carve.adapter.factors import Factors, Site
from carve.baselines.ascent_kl import drift_from
from carve.baselines.two_sided import divergence, row_sum
from carve.edit.task import Task
from carve.engine.batch import Batch
from carve.engine.runner import Runner
from carve.engine.states import logits_and_states
from carve.engine.train import Gradient, descend, gradient, negative_log_likelihood, shuffled

TEMPERATURE = 2
KL, HIDDEN, ENTROPY, TASK_VECTOR = 0.60, 0.25, 0.10, 0.05
REPAIR_DECAY = 5e-6 / 8e-5


def maat(
    task: Task,
    factors: Factors,
    learning_rate: float = 4e-4,
    ablation: str = "D",
    ascent_steps: int = 50,
    repair_steps: int = 100,
    repair_rate: float = 8e-4,
    rows: int = 4,
    scored_rows: int = 60,
    pruned: float = 0.15,
    negation: float = 1,
    depth: Sequence[float] = (0.25, 0.75),
) -> Factors:
    """The published runs take one row a step, for thousands of steps, at far lower rates."""
    task.adapter.load(factors)
    sites = task.sites(*depth)
    trained = [parameter for site in sites for _, parameter in site.parameters()]
    _ascend(task, trained, [learning_rate] * ascent_steps, rows)

    task_vectors = {}
    for site, scores in zip(sites, rank_scores(task, sites, scored_rows), strict=True):
        if ablation == "C" or not _in_attention(site):
            site.set_b(site.b * ~top_ranks(scores, pruned))
        if ablation == "D":
            task_vectors[site] = site.b * top_ranks(scores, 0.5)
            site.set_b(site.b - negation * task_vectors[site])

    ends = ((1 + math.cos(math.pi * step / repair_steps)) / 2 for step in range(repair_steps))
    rates = [repair_rate * (REPAIR_DECAY + (1 - REPAIR_DECAY) * end) for end in ends]
    _repair(task, trained, rates, rows, task_vectors, hybrid=ablation != "A")
    return task.adapter.read()


def projected(forget: Tensor, retain: Tensor) -> Tensor:
    """The ascent direction, without the part that would also move the retain rows away."""
    overlap = (forget * retain).sum().clamp_min(0)
    return forget - overlap / retain.square().sum().clamp_min(1e-30) * retain


def rank_scores(task: Task, sites: Sequence[Site], rows: int) -> list[Tensor]:
    """For each rank index, the norm of its column in B's gradient, summed over forget rows."""
    scores = [site.b.new_zeros(site.b.shape[1]) for site in sites]
    for row in random.Random(task.seed).sample(task.forget, min(rows, len(task.forget))):
        _, slopes = gradient(task.runner, [s.b for s in sites], [row], negative_log_likelihood)
        scores = [score + slope.norm(dim=0) for score, slope in zip(scores, slopes, strict=True)]
    return scores


def top_ranks(scores: Tensor, share: float) -> Tensor:
    chosen = torch.zeros_like(scores, dtype=torch.bool)
    chosen[scores.topk(max(int(share * len(scores)), share > 0)).indices] = True
    return chosen


def _in_attention(site: Site) -> bool:
    return "attn" in site.key or "attention" in site.key


def _ascend(task: Task, trained: list[nn.Parameter], rates: list[float], rows: int) -> None:
    forget, retain = (shuffled(side, rows, task.seed) for side in (task.forget, task.retain))

    def direction() -> Gradient:
        value, ups = gradient(task.runner, trained, next(forget), negative_log_likelihood)
        _, drifts = gradient(task.runner, trained, next(retain), drift_from(task.pre()))
        return -value, [-projected(up, drift) for up, drift in zip(ups, drifts, strict=True)]

    descend(trained, rates, direction)


def _repair(
    task: Task,
    trained: list[nn.Parameter],
    rates: list[float],
    rows: int,
    task_vectors: Mapping[Site, Tensor],
    hybrid: bool,
) -> None:
    forget, retain = (shuffled(side, rows, task.seed) for side in (task.forget, task.retain))

    def keeping(runner: Runner, batch: Batch) -> Tensor:
        with torch.no_grad():
            logits_before, [states_before] = logits_and_states(task.pre(), batch, -1)
        logits, [states] = logits_and_states(runner, batch, -1)
        loss = KL * row_sum(divergence(logits, logits_before, TEMPERATURE), batch)
        if hybrid:
            loss = loss + HIDDEN * row_sum(1 - cosine_similarity(states, states_before), batch)
        return loss + TASK_VECTOR * len(batch.examples) * realignment(task_vectors)

    def direction() -> Gradient:
        value, slopes = gradient(task.runner, trained, next(retain), keeping)
        if not hybrid:
            return value, slopes
        spread, rises = gradient(task.runner, trained, next(forget), entropy)
        mixed = [slope - ENTROPY * rise for slope, rise in zip(slopes, rises, strict=True)]
        return value - ENTROPY * spread, mixed

    descend(trained, rates, direction)


def entropy(runner: Runner, batch: Batch) -> Tensor:
    log_probs = runner.logits(batch, batch.predicting()).float().log_softmax(-1)
    return row_sum(-(log_probs.exp() * log_probs).sum(-1), batch)


def realignment(task_vectors: Mapping[Site, Tensor]) -> Tensor | int:
    """How far each B has turned back toward what was subtracted from it."""
    return sum(
        cosine_similarity(site.b.flatten(), vector.flatten(), dim=0).relu()
        for site, vector in task_vectors.items()
    )
