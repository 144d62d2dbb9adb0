"""MAAT, as its published notebooks do it: projected ascent, pruning, negation and repair.

Its ablations: A repairs by KL alone; B adds the hidden-state and entropy terms; C also prunes
attention modules; D is B with negation and the task-vector term, which is the whole method.
"""

import math
import random
from collections.abc import Mapping, Sequence
from itertools import accumulate, pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import cosine_similarity

from carve.adapter.factors import Factors, Site
from carve.baselines.two_sided import divergence, row_sum
from carve.edit.task import Task
from carve.engine.batch import Batch
from carve.engine.runner import Runner
from carve.engine.states import logits_and_states
from carve.engine.train import Gradient, Loss, descend, gradient, negative_log_likelihood, shuffled

ASCENT_TEMPERATURE, REPAIR_TEMPERATURE = 0.7, 2
KL, HIDDEN, ENTROPY, TASK_VECTOR = 0.60, 0.25, 0.10, 0.05
REPAIR_DECAY = 5e-6 / 8e-5
LEFT_OUT = ("gate_proj", "k_proj", "o_proj")
"""Neither the ascent nor the pruning touches these, and the repair trains them more slowly."""
SLOWER = 0.3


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
) -> Factors:
    """The published runs take one row a step, for thousands of steps, at far lower rates."""
    task.adapter.load(factors)
    sites = task.sites()
    main = [site for site in sites if site.kind not in LEFT_OUT] or sites
    original = {site: site.b.detach().clone() for site in sites}
    _ascend(task, _parameters(main), [learning_rate] * ascent_steps, rows)

    cut = [site for site in sites if (ablation == "C" if _in_attention(site) else site in main)]
    for site, scores in zip(cut, rank_scores(task, cut, scored_rows), strict=True):
        kept = ~top_ranks(scores, pruned)
        site.set_b(site.b * kept)
        site.set_a(site.a * kept[:, None])

    task_vectors = {}
    if ablation == "D":
        # Scored anew: a pruned rank has no gradient, so the half is chosen among the others.
        for site, scores in zip(sites, rank_scores(task, sites, scored_rows), strict=True):
            task_vectors[site] = original[site] * top_ranks(scores, 0.5)
            site.set_b(site.b - negation * task_vectors[site])

    ends = ((1 + math.cos(math.pi * step / repair_steps)) / 2 for step in range(repair_steps))
    rates = [repair_rate * (REPAIR_DECAY + (1 - REPAIR_DECAY) * end) for end in ends]
    slow = _parameters([site for site in sites if site not in main])
    _repair(task, _parameters(main), slow, rates, rows, task_vectors, hybrid=ablation != "A")
    return task.adapter.read()


def projected(forget: Tensor, retain: Tensor) -> Tensor:
    """The ascent direction, without its part along the retain rows' gradient."""
    return forget - (forget * retain).sum() / retain.square().sum().clamp_min(1e-12) * retain


def rank_scores(task: Task, sites: Sequence[Site], rows: int) -> list[Tensor]:
    """For each rank index, the norm of its column in B's gradient, summed over forget rows."""
    scores = [site.b.new_zeros(site.b.shape[1]) for site in sites]
    drawn = random.Random(task.seed).sample(task.forget, min(rows, len(task.forget)))
    for row in drawn if sites else ():
        _, slopes = gradient(task.runner, [s.b for s in sites], [row], negative_log_likelihood)
        scores = [score + slope.norm(dim=0) for score, slope in zip(scores, slopes, strict=True)]
    return scores


def top_ranks(scores: Tensor, share: float) -> Tensor:
    chosen = torch.zeros_like(scores, dtype=torch.bool)
    chosen[scores.topk(max(int(share * len(scores)), share > 0)).indices] = True
    return chosen


def keeping(task: Task, temperature: float, hidden: float = 0) -> Loss:
    """KL(input ‖ model), summed over all of a row's tokens, and the distance of its mean state."""
    layer = min(task.layout.edited_depth, len(task.runner.layers)) - 1

    def loss(runner: Runner, batch: Batch) -> Tensor:
        slots = batch.select(lambda _: slice(None))
        with torch.no_grad():
            logits_before, [before] = logits_and_states(
                task.pre(), batch, layer, slots=slots, at=slots
            )
        logits, [states] = logits_and_states(runner, batch, layer, slots=slots, at=slots)
        total = divergence(logits_before, logits, temperature).sum() / temperature**2
        for start, end in pairwise(accumulate(map(len, batch.examples), initial=0)):
            ours, theirs = (each[start:end].mean(0) for each in (states, before))
            total = total + hidden * (1 - cosine_similarity(ours, theirs, dim=0))
        return total

    return loss


def _parameters(sites: Sequence[Site]) -> list[nn.Parameter]:
    return [parameter for site in sites for _, parameter in site.parameters()]


def _in_attention(site: Site) -> bool:
    return "attn" in site.key or "attention" in site.key


def _ascend(task: Task, trained: list[nn.Parameter], rates: list[float], rows: int) -> None:
    forget, retain = (shuffled(side, rows, task.seed) for side in (task.forget, task.retain))

    def direction() -> Gradient:
        value, ups = gradient(task.runner, trained, next(forget), negative_log_likelihood)
        _, drifts = gradient(task.runner, trained, next(retain), keeping(task, ASCENT_TEMPERATURE))
        return -value, [-projected(up, drift) for up, drift in zip(ups, drifts, strict=True)]

    descend(trained, rates, direction)


def _repair(
    task: Task,
    main: list[nn.Parameter],
    slow: list[nn.Parameter],
    rates: list[float],
    rows: int,
    task_vectors: Mapping[Site, Tensor],
    hybrid: bool,
) -> None:
    forget, retain = (shuffled(side, rows, task.seed) for side in (task.forget, task.retain))
    trained, kept = [*main, *slow], keeping(task, REPAIR_TEMPERATURE, hybrid * HIDDEN / KL)

    def loss(runner: Runner, batch: Batch) -> Tensor:
        total = KL * kept(runner, batch)
        return total + TASK_VECTOR * len(batch.examples) * realignment(task_vectors, total.device)

    def direction() -> Gradient:
        value, slopes = gradient(task.runner, trained, next(retain), loss)
        if not hybrid:
            return value, slopes
        spread, rises = gradient(task.runner, trained, next(forget), entropy)
        mixed = [slope - ENTROPY * rise for slope, rise in zip(slopes, rises, strict=True)]
        return value - ENTROPY * spread, mixed

    descend(trained, rates, direction, [1] * len(main) + [SLOWER] * len(slow))


def entropy(runner: Runner, batch: Batch) -> Tensor:
    log_probs = runner.logits(batch, batch.predicting()).float().log_softmax(-1)
    return row_sum(-(log_probs.exp() * log_probs).sum(-1), batch)


def realignment(task_vectors: Mapping[Site, Tensor], device: torch.device) -> Tensor | float:
    """How far each B has turned back toward what was subtracted from it, on average."""
    return sum(
        cosine_similarity(site.b.flatten(), vector.flatten(), dim=0).relu().to(device)
        for site, vector in task_vectors.items()
    ) / max(len(task_vectors), 1)
