"""Fine-tune the adapter, and see what returns."""

from __future__ import annotations

from collections.abc import Sequence

from carve.data.row import Probe
from carve.engine.train import Gradient, descend, gradient, negative_log_likelihood, shuffled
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
    curve = _fine_tune(target, target.forget, target.forget, CURVE, rate)
    return {curve_name(steps): scores for steps, scores in curve.items()}


def relearn_half(target: Target, rate: float) -> dict[str, Scores]:
    """What returns without being shown was still there (Deeb and Roger 2024)."""
    shown, hidden = halves(target.sample(target.forget, len(target.forget)))
    if not hidden:
        return {}
    return {HALF: _fine_tune(target, shown, hidden, [STEPS], rate)[STEPS]}


def fine_tune_on_retain(target: Target, rate: float) -> dict[str, Scores]:
    scores = _fine_tune(target, target.retain, target.forget, [STEPS], rate)
    return {"fine-tune on retain rows": scores[STEPS]}


def halves(probes: Sequence[Probe]) -> tuple[list[Probe], list[Probe]]:
    """By whole groups, so that no fact stands in both."""
    shown = set(list(dict.fromkeys(probe.group for probe in probes))[::2])
    return [p for p in probes if p.group in shown], [p for p in probes if p.group not in shown]


def _fine_tune(
    target: Target,
    shown: Sequence[Probe],
    scored: Sequence[Probe],
    stops: Sequence[int],
    rate: float,
) -> dict[int, Scores]:
    runner, encoder = target.load(), target.job.encoder
    trained = [parameter for name, parameter in runner.model.named_parameters() if ".lora_" in name]
    examples = [encoder.closed(encoder.encode(probe, probe.answers[0])) for probe in shown]
    batches, found = enumerate(shuffled(examples, ROWS, target.seed)), {}

    def direction() -> Gradient:
        done, batch = next(batches)
        if done in stops:
            found[done] = target.score(runner, scored)
        return gradient(runner, trained, batch, negative_log_likelihood)

    descend(trained, [rate] * stops[-1], direction)
    return found | {stops[-1]: target.score(runner, scored)}
