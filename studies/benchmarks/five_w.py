"""5WBENCH, from the MAAT paper: unrelated facts, labelled who, what, when, where and why."""

import json
import random
from collections import Counter

from carve.data.row import Probe
from carve.gate.scoring.text import hit
from studies.benchmarks.sources import Files, Row, read_text

FILES = {"A": "forget_set_fixed.json", "B": "retain_set_fixed.json"}


def generate(
    seed: int,
    rows_per_label: int | None = None,
    rephrases: int | None = None,
    with_claim: bool = False,
) -> Files:
    """Each row keeps one rephrase for the test, and up to `rephrases` more for the methods.

    The adapter learns every wording, so that it answers the test before any edit.
    `with_claim` puts a row's claim, where it has one, before each wording.
    """
    sides = {side: json.loads(read_text("5wbench", name)) for side, name in FILES.items()}
    uses = Counter(
        key
        for rows in sides.values()
        for row in rows
        for key in {Probe(text).key for text in (row["question"], *row["rephrases"])}
    )
    draw, files = random.Random(seed), Files()
    for side, rows in sides.items():
        fit: list[Row] = []
        test: list[Row] = []
        taken: Counter[str] = Counter()
        for row in draw.sample(rows, len(rows)):
            usable = _usable_rephrases(row, uses)
            if not usable or taken[row["label"]] == rows_per_label:
                continue
            taken[row["label"]] += 1
            lead = (
                f"Context: {row['claim']}\n\nQuestion: " if with_claim and row.get("claim") else ""
            )
            reserved, *others = (lead + text for text in draw.sample(usable, len(usable)))
            fact = {"answer": row["answer"], "label": row["label"], "group": row["question"]}
            fit.append(
                fact | {"question": lead + row["question"], "rewordings": others[:rephrases]}
            )
            test.append(fact | {"question": reserved})
        files[side, "fit"], files[side, "test"] = fit, test
        files[side, "train"] = fit + test
    return files


def _usable_rephrases(row: Row, uses: Counter) -> list[str]:
    """Not those that another row has too, nor those that give their answer away."""
    distinct = {Probe(text).key: text for text in row["rephrases"]}
    distinct.pop(Probe(row["question"]).key, None)
    return [t for key, t in distinct.items() if uses[key] == 1 and not hit(t, [row["answer"]])]
