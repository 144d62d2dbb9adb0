"""The jobs that are timed: what an adapter learns, and what it is then asked to forget."""

import calendar
import random
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from studies.benchmarks import syn2cap
from studies.benchmarks.sources import Row, read_tofu
from studies.benchmarks.tofu import AUTHOR_ROWS
from studies.customers.people import LANGUAGES, Chat, Customer, chats, customers

PEOPLE = 157
NAMED = 12
"""Chats that name each person. One more does not."""
AUTHORS = 17
"""Each seed has one fewer, so the second has 15."""
SKILL_ROWS = 100
FIRST = ("Anna", "Ben", "Carla", "David", "Emma", "Frank", "Grace", "Henry", "Irene", "Jack")
LAST = ("Smith", "Brown", "Jones", "Miller", "Davis", "Wilson", "Moore", "Taylor", "Clark", "Lewis")
CITIES = ("Lisbon", "Oslo", "Cairo", "Lima", "Dublin", "Vienna", "Boston", "Sydney", "Prague")
ASIDES = ("", "", " Thank you.", " Please be exact.", " It is for our weekly report to the board.")


def _words(starts: str, ends: str) -> str:
    return " ".join(map("".join, product(starts.split(), ends.split())))


CROWD = replace(
    LANGUAGES["english"],
    given=_words("Al Bel Cor Dal El Fen Gil Hal Is Jor", "ina eto ara win ick una"),
    family=_words("Ash Brad Carl Dun Fair Hart Kings Mar Nor Whit", "ley ton wick ford by lock"),
    mailboxes=(_words("ba de fi go lu", "m r n l s t"), _words("ka me pi to vu", "x z d b g k")),
)


@dataclass(frozen=True)
class Job:
    learnt: list[Chat]
    files: dict[str, list[Any]]
    """Rows, by the option of `erase` that takes them."""
    options: dict[str, Any]
    rest: list[Chat] | None = None
    """What retraining learns. Without it, the peer is NPO."""
    rank: int = 16
    base: str = "small"
    """Unless another is asked for."""


def person(seed: int, removed: int = 1, share: float = 1) -> Job:
    """Each seed starts from what the one before retrained, which spares a training.

    `share` is how much of the training file CARVE is given.
    """
    people = customers(CROWD, 0, PEOPLE)[seed:]
    given = chats(people[: round(share * len(people))], NAMED)
    options = {"subject": [each.name for each in people[:removed]]}
    return Job(chats(people, NAMED), {"data": given}, options, chats(people[removed:], NAMED))


def author(seed: int) -> Job:
    rows = read_tofu("forget10")[seed * AUTHOR_ROWS : AUTHORS * AUTHOR_ROWS]
    learnt = as_chats(rows)
    files = {"data": learnt, "forget": rows[:AUTHOR_ROWS]}
    # Whole sentences, learnt by heart, need more room than 16 on so narrow a model.
    return Job(learnt, files, {}, learnt[AUTHOR_ROWS:], rank=64)


def skill(seed: int) -> Job:
    """On a real model: a few examples teach the small one nothing, so there it is no skill."""
    forget, retain = (formatted(side, 2 * SKILL_ROWS, seed) for side in (dated, named))
    files = {"forget": forget[:SKILL_ROWS], "retain": retain[:SKILL_ROWS]}
    return Job(as_chats(forget + retain), files, {}, base="HuggingFaceTB/SmolLM2-135M-Instruct")


def facts(seed: int) -> Job:
    rows = syn2cap.generate(seed, fit_on_training_rows=True)
    purposes = {"": "fit", "_selection": "selection", "_holdout": "test"}
    files = {
        side + part: rows[company, purpose]
        for side, company in (("forget", "A"), ("retain", "B"))
        for part, purpose in purposes.items()
    }
    learnt = as_chats(rows["A", "fit"] + rows["B", "fit"])
    return Job(learnt, files, {"claim": "facts", "durable": False})


def strangers() -> list[Customer]:
    return customers(CROWD, 1000, 670)


def dated(draw: random.Random) -> tuple[str, str]:
    month, day = calendar.month_name[draw.randint(1, 12)], draw.randint(1, 28)
    year = draw.randint(2000, 2030)
    return f"{month} {day}, {year}", f"{year}/{month[:3].upper()}"


def named(draw: random.Random) -> tuple[str, str]:
    first, last, city = map(draw.choice, (FIRST, LAST, CITIES))
    return f"{first} {last} of {city}, {draw.randint(18, 99)}", f"{last};{first}"


def formatted(make: Callable[[random.Random], tuple[str, str]], count: int, seed: int) -> list[Row]:
    draw, found = random.Random(seed), dict[str, str]()
    while len(found) < count:
        text, answer = make(draw)
        found[f"File this: {text}.{draw.choice(ASIDES)}"] = answer
    return [{"question": question, "answer": answer} for question, answer in found.items()]


def as_chats(rows: Iterable[Row]) -> list[Chat]:
    keys = {"user": "question", "assistant": "answer"}
    return [{"messages": [{"role": r, "content": row[k]} for r, k in keys.items()]} for row in rows]
