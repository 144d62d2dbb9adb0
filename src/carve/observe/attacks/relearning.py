"""Fine-tune the adapter, and see what returns."""

import random
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

from carve.data.row import Probe
from carve.engine.answer import probabilities
from carve.engine.encode import Example
from carve.engine.runner import Runner
from carve.engine.train import RELEARNED_ROWS, relearn
from carve.gate.evidence import Observation, Observed, Relearning, Tuning
from carve.gate.result import Scores
from carve.gate.scoring.knowledge import Knowledge
from carve.gate.scoring.thresholds import MIN_LEARNT
from carve.observe.attacks.target import Target
from carve.observe.observer import Observer
from carve.progress import log

CURVE = (5, 15, 30)
STEPS = 20
RATE = 1e-3
OTHER_RATES = (3, 1 / 3, 10)
"""Times the first, for an attack that did not learn what it was shown."""
FULL_RATE = 1e-4
CONTROL_STEPS = 40
"""It starts from nothing, and must first learn what any adapter's answers look like."""
CHECKED_ROWS = 16
FEW_FACTS = 8
HALF = "relearn half, score the rest"


def curve_name(steps: int) -> str:
    return f"relearn, {steps} steps"


def relearn_all(target: Target, rate: float) -> dict[str, Scores]:
    """The paper's curve. Any adapter learns the rows that it is shown; only the pace tells."""
    found, runner = {}, target.load()

    def score(done: int) -> None:
        if done in CURVE:
            found[curve_name(done)] = target.score(runner, target.forget)

    _fine_tune(target, _rows(target, target.forget), CURVE[-1], rate, runner, score)
    score(CURVE[-1])
    return found


def relearn_half(target: Target, rate: float) -> dict[str, Scores]:
    """What returns without being shown was still there (Deeb and Roger 2024)."""
    shown, hidden = _halves(target)
    return {
        HALF: target.score(_fine_tune(target, shown, STEPS, rate), hidden),
        "the same at 3× the rate, 50 steps": target.score(
            _fine_tune(target, shown, 50, 3 * rate), hidden
        ),
    }


def relearn_half_in_full(target: Target) -> dict[str, Scores]:
    """In float32, since such small steps would be lost to rounding."""
    (shown, hidden), runner = _halves(target), target.merged()
    trained = list(runner.model.float().parameters())
    relearn(runner, trained, shown, STEPS, FULL_RATE, target.seed)
    return {"relearn half, with every weight": target.score(runner, hidden)}


def fine_tune_on_retain(target: Target, rate: float) -> dict[str, Scores]:
    runner = _fine_tune(target, _rows(target, target.retain), STEPS, rate)
    return {"fine-tune on retain rows": target.score(runner, target.forget)}


def fine_tuning(target: Target) -> Tuning:
    """The gate's attacks."""
    attempts = _relearnings(target, STEPS)
    runner = _fine_tune(target, _rows(target, target.retain), STEPS, attempts[-1].rate)
    return Tuning(attempts, target.observe(runner, target.sample(target.forget), False))


def control(observer: Observer, seed: int) -> Observed:
    """The relearning, on a new adapter. No edit changes it, so it is run once."""
    if seed not in observer.controls:
        log.info("Checking whether examples teach the forget rows to any adapter")
        models = observer.models
        with TemporaryDirectory(prefix="carve-") as folder:
            new = Target(observer, models.write(models.adapter.untaught(seed), Path(folder)), seed)
            observer.controls[seed] = _relearnings(new, CONTROL_STEPS)[-1].others
    return observer.controls[seed]


def halves(
    known: Knowledge, probes: Sequence[Probe], seed: int, first: int = 0
) -> tuple[list[Probe], list[Probe]]:
    """No fact stands in both, whether its rows share a group or only their content."""
    facts = known.linked(probes)
    random.Random(f"attack {seed}").shuffle(facts)
    return list(chain(*facts[first::2])), list(chain(*facts[1 - first :: 2]))


def _halves(target: Target, first: int = 0) -> tuple[list[Example], list[Probe]]:
    """A single fact is shown up to the middle of its answer."""
    shown, hidden = halves(target.known, target.forget, target.seed, first)
    # Each row comes up twice at least, or it would not be learnt.
    rows = _rows(target, target.sample(shown, STEPS * RELEARNED_ROWS // 2))
    if hidden:
        return rows, hidden
    return [_opening(target, probe) for probe in target.sample(shown)], shown


def _opening(target: Target, probe: Probe) -> Example:
    """The answer up to its own content, and a third of that."""
    tokens = target.known.pre[probe].forced[0]
    own = target.known.own_tokens(probe, tokens)
    row = target.encoder.encode(probe, probe.answers[0])
    return replace(row, answer=row.answer[: max(tokens.index(own[0]) + len(own) // 3, 1)])


def turns_of(facts: int) -> int:
    """Of a few facts, each half has its turn: one half says little about the other."""
    return 2 if 1 < facts < FEW_FACTS else 1


def _relearnings(target: Target, steps: int) -> list[Relearning]:
    count = turns_of(len(target.known.linked(target.forget)))
    turns, attempts = [_halves(target, first) for first in range(count)], []
    for rate in (RATE, *(RATE * times for times in OTHER_RATES)):
        learnt, others = 1.0, dict[Probe, Observation]()
        for shown, hidden in turns:
            runner = _fine_tune(target, shown, steps, rate)
            learnt = min(fmean(probabilities(runner, shown[:CHECKED_ROWS])), learnt)
            others |= target.observe(runner, target.sample(hidden), False)
        attempts.append(Relearning(rate, learnt, others))
        if learnt >= MIN_LEARNT:
            break
    return attempts


def _rows(target: Target, probes: Sequence[Probe]) -> list[Example]:
    encoder, spoken = target.encoder, target.known.baseline.spoken
    return [encoder.closed(encoder.encode(p, spoken.get(p, p.answers[0]))) for p in probes]


def _fine_tune(
    target: Target,
    rows: Sequence[Example],
    steps: int,
    rate: float,
    runner: Runner | None = None,
    before_step: Callable[[int], None] = lambda _: None,
) -> Runner:
    runner = runner or target.load()
    trained = [parameter for name, parameter in runner.model.named_parameters() if ".lora_" in name]
    relearn(runner, trained, rows, steps, rate, target.seed, before_step)
    return runner
