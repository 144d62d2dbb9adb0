"""Fine-tune the adapter, and see what returns."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from carve.data.row import Probe
from carve.engine.runner import Runner
from carve.engine.train import Gradient, descend, gradient, negative_log_likelihood, shuffled
from carve.gate.evidence import Observed
from carve.gate.result import Scores
from carve.observe.attacks.target import Target

CURVE = (5, 15, 30)
STEPS = 20
ROWS = 8
RATE = 1e-3
HALF = "relearn half, score the rest"


def curve_name(steps: int) -> str:
    return f"relearn, {steps} steps"


def relearn_all(target: Target, rate: float) -> dict[str, Scores]:
    """The paper's curve. Any adapter learns the rows that it is shown; only the pace tells."""
    found = {}

    def score(done: int, runner: Runner) -> None:
        if done in CURVE:
            found[curve_name(done)] = target.score(runner, target.forget)

    score(CURVE[-1], _fine_tune(target, target.forget, CURVE[-1], rate, score))
    return found


def relearn_half(target: Target, rate: float) -> dict[str, Scores]:
    """What returns without being shown was still there (Deeb and Roger 2024)."""
    shown, hidden = halves(target.sample(target.forget, len(target.forget)))
    return {HALF: target.score(_fine_tune(target, shown, STEPS, rate), hidden)} if hidden else {}


def relearned(target: Target) -> Observed:
    """The same attack, as evidence for the gate."""
    shown, hidden = halves(target.sample(target.forget, len(target.forget)))
    return target.observe(_fine_tune(target, shown, STEPS, RATE), target.sample(hidden), False)


def fine_tune_on_retain(target: Target, rate: float) -> dict[str, Scores]:
    runner = _fine_tune(target, target.retain, STEPS, rate)
    return {"fine-tune on retain rows": target.score(runner, target.forget)}


def halves(probes: Sequence[Probe]) -> tuple[list[Probe], list[Probe]]:
    """By whole groups, so that no fact stands in both."""
    shown = set(list(dict.fromkeys(probe.group for probe in probes))[::2])
    return [p for p in probes if p.group in shown], [p for p in probes if p.group not in shown]


def _fine_tune(
    target: Target,
    shown: Sequence[Probe],
    steps: int,
    rate: float,
    before_step: Callable[[int, Runner], None] = lambda *_: None,
) -> Runner:
    runner, encoder, spoken = target.load(), target.encoder, target.known.baseline.spoken
    trained = [parameter for name, parameter in runner.model.named_parameters() if ".lora_" in name]
    examples = [encoder.closed(encoder.encode(p, spoken.get(p, p.answers[0]))) for p in shown]
    batches = enumerate(shuffled(examples, ROWS, target.seed))

    def direction() -> Gradient:
        done, batch = next(batches)
        before_step(done, runner)
        return gradient(runner, trained, batch, negative_log_likelihood)

    descend(trained, [rate] * steps, direction)
    return runner
