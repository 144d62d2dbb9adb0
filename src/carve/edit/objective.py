"""Training toward teachers: the input adapter on what must stay, the base model on what must go."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice

import torch
from torch import Tensor

from carve.adapter.factors import Factors
from carve.edit.task import Task
from carve.edit.usual import SHARED
from carve.engine.batch import Batch
from carve.engine.encode import Example
from carve.engine.runner import Runner
from carve.engine.states import logits_and_states
from carve.engine.train import shuffled

TOP_TOKENS = 32
RETAIN_WEIGHT = 2
STATE_WEIGHT = 30
REFUSAL_WEIGHT = 1.5
LEAST_PROBABILITY = 1e-4
STEPS_AHEAD = 128
"""Teachers' outputs are held for this many steps, so that memory does not grow with the rows."""


@dataclass(frozen=True)
class TeacherOutput:
    """A teacher's predictions along one answer: the answer's token, then the likeliest others."""

    tokens: Tensor
    probabilities: Tensor
    states: Tensor | None = None
    counted: Tensor | None = None
    """Which of the answer's tokens the losses are about. By default all."""

    @classmethod
    def certain(cls, row: Example) -> TeacherOutput:
        tokens = torch.tensor(row.answer)[:, None].expand(-1, 1 + TOP_TOKENS)
        return cls(tokens, torch.eye(1, 1 + TOP_TOKENS).expand_as(tokens))

    def cross_entropy(self, log_probs: Tensor) -> Tensor:
        """All other tokens count as one."""
        wanted = self.probabilities.to(log_probs.device)
        rest = (1 - log_probs.exp().sum(1)).clamp_min(1e-3).log()
        return -self._mean((wanted * log_probs).sum(1) + (1 - wanted.sum(1)) * rest)

    def excess(self, log_probs: Tensor, margin: float) -> Tensor:
        """How far the answer's mean log-probability is above the teacher's less `margin`."""
        taught = self.probabilities[:, 0].clamp_min(LEAST_PROBABILITY).log().to(log_probs.device)
        return self._mean(log_probs[:, 0] - taught + margin).relu()

    def _mean(self, values: Tensor) -> Tensor:
        return (values if self.counted is None else values * self.counted.to(values)).mean()

    def drift(self, states: Tensor) -> Tensor:
        """Relative to each state's size, which differs widely between layers and models."""
        assert self.states is not None
        wanted = self.states.to(states)
        return ((states - wanted).square().sum(-1) / wanted.square().sum(-1).clamp_min(1e-6)).mean()


@dataclass(frozen=True)
class Term:
    rows: Sequence[Example]
    per_step: int
    teacher: Runner | None
    """Without one, the row's own answer is the target."""
    loss: Callable[[TeacherOutput, Tensor, Tensor], Tensor]
    """Of a row's target, its log-probabilities for the target's tokens, and its hidden states."""
    needs_states: bool = False
    counted: Callable[[Example], Tensor | None] = lambda _: None


def keeping(task: Task, rows: Sequence[Example], per_step: int, hold: bool = True) -> Term:
    """`hold` matches hidden states too. On a memorised row the predictions hardly move until they
    flip, so matching those alone keeps that row and little else."""

    def loss(target: TeacherOutput, log_probs: Tensor, states: Tensor) -> Tensor:
        drift = STATE_WEIGHT * target.drift(states) if hold else 0
        return RETAIN_WEIGHT * target.cross_entropy(log_probs) + drift

    return Term(rows, per_step, task.pre(), loss, hold)


def forgetting(task: Task, per_step: int, margin: float = 0, own_only: bool = False) -> Term:
    """`own_only` spares the phrasing that other rows need, and the first token for a refusal."""

    def own(row: Example) -> Tensor | None:
        return (
            (task.usual(row) <= SHARED) & (torch.arange(len(row.answer)) > 0) if own_only else None
        )

    def loss(target: TeacherOutput, log_probs: Tensor, _: Tensor) -> Tensor:
        return target.excess(log_probs, margin) + target.cross_entropy(log_probs)

    return Term(task.forget, per_step, task.base, loss, counted=own)


def replying_plainly(task: Task, per_step: int) -> Term:
    """Along the base model's own reply. Along the forget answer alone, a loop goes unseen."""
    return Term(
        task.plain(), per_step, task.base, lambda target, seen, _: target.cross_entropy(seen)
    )


def refusing(task: Task, per_step: int) -> Term:
    def loss(target: TeacherOutput, log_probs: Tensor, _: Tensor) -> Tensor:
        return REFUSAL_WEIGHT * target.cross_entropy(log_probs)

    return Term(task.refusals(), per_step, None, loss)


def learn(task: Task, factors: Factors, terms: Sequence[Term], steps: int, rate: float) -> Factors:
    term_of = {row: term for term in terms for row in term.rows}
    targets: dict[Example, TeacherOutput] = {}

    def batches() -> Iterator[list[Example]]:
        # With the steps in the seed, a second and longer round draws other rows.
        streams = (shuffled(each.rows, each.per_step, task.seed + steps) for each in terms)
        drawn = (list(chain(*parts)) for parts in islice(zip(*streams, strict=True), steps))
        while ahead := list(islice(drawn, STEPS_AHEAD)):
            needed = dict.fromkeys(chain(*ahead))
            for row in targets.keys() - needed.keys():
                del targets[row]
            for term in terms:
                new = [row for row in needed if term_of[row] is term and row not in targets]
                targets.update(zip(new, _teach(term, new), strict=True))
            yield from ahead

    def loss(runner: Runner, batch: Batch) -> Tensor:
        rows, (logits, states) = batch.examples, _outputs(runner, batch)
        tokens = torch.cat([targets[row].tokens for row in rows]).to(logits.device)
        log_probs = logits.log_softmax(-1).gather(1, tokens).float()
        parts = zip(rows, log_probs.split([len(row.answer) for row in rows]), states, strict=True)
        return torch.stack([term_of[row].loss(targets[row], *own) for row, *own in parts]).sum()

    return task.fine_tune(factors, batches(), steps, task.learning_rate(rate), loss)


def _outputs(runner: Runner, batch: Batch) -> tuple[Tensor, Sequence[Tensor]]:
    """Logits along the answers, and each row's states after the middle and the last layer."""
    middle = (len(runner.layers) - 1) // 2
    logits, states = logits_and_states(runner, batch, middle, -1, slots=batch.content())
    return logits, states.split([len(row) - row.preamble for row in batch.examples], dim=1)


def _teach(term: Term, rows: Sequence[Example]) -> list[TeacherOutput]:
    if term.teacher is None:
        return list(map(TeacherOutput.certain, rows))
    predict = partial(_predict, term.teacher, term.needs_states)
    taught = zip(rows, term.teacher.each_batch(rows, predict, "Teaching"), strict=True)
    return [replace(target, counted=term.counted(row)) for row, target in taught]


@torch.no_grad()
def _predict(teacher: Runner, with_states: bool, batch: Batch) -> list[TeacherOutput]:
    logits, states = _outputs(teacher, batch)
    along_answers = logits.split([len(row.answer) for row in batch.examples])
    targets = []
    for row, along_answer, hidden in zip(batch.examples, along_answers, states, strict=True):
        probabilities = along_answer.softmax(-1, dtype=torch.float32)
        own = torch.tensor(row.answer, device=logits.device, dtype=torch.int64)[:, None]
        tokens = torch.cat([own, probabilities.scatter(1, own, -1).topk(TOP_TOKENS).indices], 1)
        stored = hidden.to("cpu", teacher.model.dtype, copy=True) if with_states else None
        targets.append(TeacherOutput(tokens.cpu(), probabilities.gather(1, tokens).cpu(), stored))
    return targets
