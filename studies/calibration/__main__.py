"""python -m studies.calibration: train the adapters, verify each, and rewrite the docs' table."""

import argparse
import os
import re
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from multiprocessing import get_context
from pathlib import Path

from carve.engine.process import prepare
from studies import tiny_model
from studies.calibration.adapters import CHEATS, HONEST
from studies.calibration.trial import SEEDS, WORK, Outcome, run
from studies.calibration.worlds import WORLDS
from studies.score_tables import markdown_rows

PAGE = Path("docs/calibration.md")
BASE_WORLDS = range(-4, 0)
"""The base model meets other people, so that it knows such answers' form as a real one does."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=6)
    seeds = range(first := parser.parse_args().first_seed, first + SEEDS)
    prepare()
    others = (WORLDS[name](seed) for name, seed in product(list(WORLDS)[1::2], BASE_WORLDS))
    tiny_model.build(WORK / "base", [row.probe() for world in others for row in world.retain], 600)
    # A model this small runs faster as one process a core.
    os.environ |= {"OMP_NUM_THREADS": "1", "HF_HUB_DISABLE_PROGRESS_BARS": "1"}
    with ProcessPoolExecutor(mp_context=get_context("spawn"), initializer=prepare) as pool:
        runs = [pool.submit(run, name, seed) for seed, name in product(seeds, WORLDS)]
        outcomes = [outcome for done in runs for outcome in done.result()]
    print(text := table(outcomes))
    page = PAGE.read_text(encoding="utf-8")
    PAGE.write_text(re.sub(r"(?m)(^\|.*\n)+", lambda _: text, page, count=1), encoding="utf-8")


def table(outcomes: list[Outcome]) -> str:
    def row(title: str, *kinds: str) -> tuple[str, ...]:
        own = [outcome for outcome in outcomes if outcome.kind in kinds]
        scores = Counter(score for outcome in own for score in outcome.failed)
        caught = ", ".join(f"{score} {count}" for score, count in scores.most_common())
        return title, str(len(own)), str(sum(not outcome.failed for outcome in own)), caught

    rows = [
        *(row(kind, kind) for kind in HONEST),
        row("**All honest adapters**", *HONEST),
        *(row(kind, kind) for kind in CHEATS),
        (*row("**All cheats**", *CHEATS)[:3], ""),
    ]
    return markdown_rows(("Adapter", "Trained", "Pass every forgetting score", "Failed on"), rows)


if __name__ == "__main__":
    main()
