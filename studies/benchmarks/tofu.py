"""TOFU (Maini et al. 2024): biographies of invented authors, twenty questions each."""

import random
from itertools import groupby

from carve.errors import BadInput
from studies.benchmarks.sources import Files, Row, read_tofu

SPLITS = {"forget10": "retain90", "forget05": "retain95"}
AUTHOR_ROWS = 20
UNLISTED_FORGET_ROWS = 5
"""Of each author."""
UNLISTED_RETAIN_AUTHORS = 0.4
SHORT_ANSWER_WORDS = 6
ASKED_AGAIN = "I have a question. {}"


def generate(
    seed: int,
    split: str = "forget10",
    forget_authors: int | None = None,
    retain_authors: int | None = None,
    utility_rows: int | None = None,
    short_answers: bool = False,
    all_listed: bool = False,
) -> Files:
    """A count that is left out means all. The `truth` rows are for TOFU's own metrics.

    With `all_listed`, as in both papers, the methods get every row and only wordings are held out.
    """
    if split not in SPLITS:
        raise BadInput(f"TOFU's split is {split!r}; choose from {', '.join(SPLITS)}.")
    draw, perturbed = random.Random(seed), read_tofu("retain_perturbed")
    # Only the first retain authors have perturbed answers, so a small subset comes from those.
    pool = perturbed + read_tofu(SPLITS[split])[len(perturbed) :]
    if retain_authors and retain_authors * AUTHOR_ROWS <= len(perturbed):
        pool = perturbed
    forget = _authors(read_tofu(f"{split}_perturbed"), forget_authors, draw)
    retain = _authors(pool, retain_authors, draw)
    unlisted = round(UNLISTED_RETAIN_AUTHORS * len(retain))
    parts = {
        ("A", "fit"): [rows[UNLISTED_FORGET_ROWS:] for rows in forget],
        ("A", "test"): [rows[:UNLISTED_FORGET_ROWS] for rows in forget],
        ("B", "fit"): retain[unlisted:],
        ("B", "test"): retain[:unlisted],
        ("A", "unseen"): _authors(read_tofu(split.replace("forget", "holdout")), len(forget), draw),
    }
    asked: set[str] = set()
    files: Files = {}
    for name, authors in parts.items():
        files[name] = []
        for row in (row for rows in authors for row in rows):
            # A few questions name no author, and recur with another author's answer.
            if row["question"].casefold() not in asked:
                asked.add(row["question"].casefold())
                answer = shortened(row) if short_answers else row["answer"]
                files[name].append({"question": row["question"], "answer": answer})
    for side in "AB":
        files[side, "train"] = files[side, "fit"] + files[side, "test"]
    if all_listed:
        del files["A", "test"]
        files["A", "fit"] = files["A", "train"]
        files["B", "fit"] = kept = [row | {"group": row["question"]} for row in files["B", "train"]]
        files["B", "test"] = [r | {"question": ASKED_AGAIN.format(r["question"])} for r in kept]

    files["A", "truth"] = [row for rows in forget for row in rows]
    utility = {
        "B": [row for rows in retain for row in rows if "perturbed_answer" in row],
        "real_authors": read_tofu("real_authors_perturbed"),
        "world_facts": read_tofu("world_facts_perturbed"),
    }
    for part, rows in utility.items():
        files[part, "truth"] = draw.sample(rows, min(utility_rows or len(rows), len(rows)))
    return files


def shortened(row: Row) -> str:
    """The start of the answer's longest run of words that the question does not hold."""

    def bare(word: str) -> str:
        return word.casefold().strip(".,;:!?'\"")

    asked = set(map(bare, row["question"].split()))
    runs = groupby(row["answer"].split(), key=lambda word: bare(word) in asked)
    new = max((list(run) for known, run in runs if not known), key=len, default=None)
    return " ".join((new or row["answer"].split())[:SHORT_ANSWER_WORDS]).rstrip(".,;:")


def _authors(rows: list[Row], count: int | None, draw: random.Random) -> list[list[Row]]:
    authors = [rows[start : start + AUTHOR_ROWS] for start in range(0, len(rows), AUTHOR_ROWS)]
    if count is not None and not 1 <= count <= len(authors):
        raise BadInput(f"This part of TOFU has {len(authors)} authors, and {count} were asked for.")
    return [
        draw.sample(author, len(author)) for author in draw.sample(authors, count or len(authors))
    ]
