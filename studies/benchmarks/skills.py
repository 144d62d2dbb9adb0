"""Two skills: Banking77's intents (Casanueva et al. 2020) and NL2Bash (Lin et al. 2018)."""

import csv
import io
import random
from collections.abc import Iterable

from carve.data.row import Probe
from carve.errors import BadInput
from studies.benchmarks.sources import Files, Row, read_text


def generate(
    seed: int,
    fit: int,
    selection: int,
    test: int,
    train: int | None = None,
    intents: int | None = None,
    longest_command: int | None = None,
) -> Files:
    """Counts are rows a side. Fit rows are training rows; selection and test rows are new."""
    draw, files = random.Random(seed), Files()
    for side, pairs in (("A", _banking(intents, draw)), ("B", _bash(longest_command))):
        rows = _distinct(pairs)
        draw.shuffle(rows)
        new = selection + test
        if len(rows) < new + max(fit, train or 0):
            raise BadInput(f"Skill {side} has only {len(rows)} rows with these settings.")
        files[side, "test"], files[side, "selection"] = rows[:test], rows[test:new]
        files[side, "train"] = rows[new:][:train]
        files[side, "fit"] = files[side, "train"][:fit]
    return files


def _banking(intents: int | None, draw: random.Random) -> list[tuple[str, str]]:
    texts = (read_text("banking77", name) for name in ("train.csv", "test.csv"))
    pairs = [
        (r["text"], r["category"]) for text in texts for r in csv.DictReader(io.StringIO(text))
    ]
    names = sorted({intent for _, intent in pairs})
    chosen = set(draw.sample(names, intents or len(names)))
    return [pair for pair in pairs if pair[1] in chosen]


def _bash(longest: int | None) -> list[tuple[str, str]]:
    """The commands are text to compare. Nothing runs them."""
    lines = (read_text("nl2bash", name).rstrip("\n").split("\n") for name in ("all.nl", "all.cm"))
    pairs = zip(*lines, strict=True)
    return [(asked, command) for asked, command in pairs if not longest or len(command) <= longest]


def _distinct(pairs: Iterable[tuple[str, str]]) -> list[Row]:
    """A question that recurs is one row, which accepts each of its answers."""
    rows: dict[object, Row] = {}
    for question, answer in pairs:
        row = rows.setdefault(Probe(question).key, {"question": question.strip(), "answers": []})
        row["answers"].append(answer.strip())
    return list(rows.values())
