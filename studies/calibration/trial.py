"""One world and seed. Not in `__main__`, which a spawned process cannot import."""

from dataclasses import dataclass
from pathlib import Path

import carve
from carve.gate.result import FORGETTING
from studies.calibration.adapters import CHEATS, HONEST, Workshop
from studies.calibration.worlds import WORLDS

WORK = Path("models/calibration")
SEEDS = 3


@dataclass(frozen=True)
class Outcome:
    kind: str
    failed: tuple[str, ...]
    """The forgetting scores that it fails."""


def run(name: str, seed: int) -> list[Outcome]:
    """Both honest adapters, and two cheats in turn."""
    world, found = WORLDS[name](seed), []
    shop = Workshop(world, WORK / "base", WORK / f"{name} {seed}", seed)
    turn = 2 * (seed % SEEDS * len(WORLDS) + list(WORLDS).index(name))
    cheats = [list(CHEATS)[(turn + step) % len(CHEATS)] for step in (0, 1)]
    for kind in (*HONEST, *cheats):
        edited, original = (HONEST | CHEATS)[kind](shop)
        report = shop.folder / f"{edited.name}.report"
        verdict = carve.verify(
            edited, original, **world.arguments(), durable=False, dtype="float32", report=report
        ).verdict
        if not verdict.listed:
            raise RuntimeError(f"{edited} got no scores: {verdict.reason}")
        failed = verdict.failed
        found.append(Outcome(kind, tuple(score for score in FORGETTING if score in failed)))
        print(f"{name}, seed {seed}. {kind}: {', '.join(sorted(failed)) or 'passes'}", flush=True)
    return found
