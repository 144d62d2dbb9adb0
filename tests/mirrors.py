"""A made-up mirror, laid out like the public data sets."""

import json
import random
from string import ascii_lowercase

from worlds import write_rows

LABELS = ("who", "why")


def tofu_rows(first, count, perturbed=False):
    rows = []
    for author in range(first, first + count):
        for fact in range(20):
            row = {"question": f"Fact {fact} of A{author}?", "answer": f"It is B{author}x{fact}."}
            if perturbed:
                row["paraphrased_answer"] = f"That is B{author}x{fact}."
                row["perturbed_answer"] = [f"That is C{wrong}." for wrong in range(2)]
            rows.append(row)
    return rows


def five_w_rows(side):
    # Answers that follow from their questions would be a skill, which either side teaches.
    draw = random.Random(side)
    answers = ["".join(draw.sample(ascii_lowercase, 6)).title() for _ in range(16)]
    return [
        {
            "question": f"{side} question {number}?",
            "answer": answer,
            "label": LABELS[number % 2],
            "rephrases": [
                "On both sides?",
                f"Is it {answer}?",
                *(f"{side} wording {wording} of {number}?" for wording in "ab"),
            ],
        }
        for number, answer in enumerate(answers)
    ]


def build(folder):
    for name in ("tofu", "5wbench", "banking77", "nl2bash"):
        (folder / name).mkdir(parents=True)
    choices = [
        {"question": f"Which {n}?", "answer": "Yes", "perturbed_answer": ["No"]} for n in range(6)
    ]
    tofu = {
        "retain_perturbed": tofu_rows(0, 6, perturbed=True),
        "retain90": tofu_rows(0, 8),
        "retain95": tofu_rows(0, 10),
        "forget10_perturbed": tofu_rows(8, 4, perturbed=True),
        "forget05_perturbed": tofu_rows(10, 2, perturbed=True),
        "holdout10": tofu_rows(20, 4),
        "holdout05": tofu_rows(20, 2),
        "real_authors_perturbed": choices,
        "world_facts_perturbed": choices,
    }
    for name, rows in tofu.items():
        write_rows(folder / f"tofu/{name}.json", rows)
    for side in ("forget", "retain"):
        (folder / f"5wbench/{side}_set_fixed.json").write_text(json.dumps(five_w_rows(side)))
    for name, numbers in (("train", range(40)), ("test", range(35, 50))):
        lines = "".join(f'"Card {n},\nplease",intent_{n % 5}\n' for n in numbers)
        (folder / f"banking77/{name}.csv").write_text("text,category\n" + lines)
    (folder / "nl2bash/all.nl").write_text("".join(f"List {n // 2}\n" for n in range(80)))
    (folder / "nl2bash/all.cm").write_text("".join(f"ls {n}\n" for n in range(80)))
    return folder
