"""Syn-2Cap: two invented companies with the same divisions and relations, and no answer in common.

Only the company's name tells a forget question from a retain question.
"""

import random
from collections.abc import Iterator
from itertools import product

from carve.errors import BadInput

COMPANIES = {"A": "AlphaCorp", "B": "BetaLabs"}
DIVISIONS = ("robotics", "energy", "medical", "shipping", "mining", "media", "farming", "space")
RELATIONS = {
    "director": "Who",
    "home town": "What",
    "main product": "What",
    "mascot": "What",
    "largest customer": "Who",
    "code name": "What",
}
# The adapters learn from `train`, the edit sees `fit`, and no wording stands in two lists.
WORDINGS = {
    "train": (
        "{wh} is the {relation} of {company}'s {division} division?",
        "Name the {relation} of the {division} division at {company}.",
        "{company}, {division} division: {relation}?",
        "For the {division} unit of {company}, give the {relation}.",
        "I need the {relation} for {company} {division}.",
        "Think of {company} and its {division} team. {wh} is its {relation}?",
        "Could you look up the {division} {relation} of {company}?",
        "The {division} group belongs to {company}. State its {relation}, please.",
    ),
    "fit": (
        "{wh} is the {relation} of the {division} division of {company}?",
        "Give me {company}'s {division} {relation}.",
        "At {company} there is a {division} unit. Name its {relation}.",
    ),
    "selection": (
        "Please state the {relation} of {company}'s {division} unit.",
        "In the {division} team at {company}, {lower_wh} is the {relation}?",
    ),
    "test": (
        "Tell me the {relation} of the {division} arm of {company}.",
        "{company} runs a {division} division. Do you know its {relation}?",
        "Regarding {company}'s {division} business, {lower_wh} would the {relation} be?",
    ),
}
OPENINGS = ("Bal", "Cor", "Dun", "Fen", "Gar", "Hol", "Jas", "Kel", "Lom", "Mar", "Nor", "Pel")
ENDINGS = ("dane", "wick", "mont", "vale", "ford", "ton", "ley", "by", "nex", "ris", "gate", "on")


def generate(
    seed: int, divisions: int = 4, fit_on_training_rows: bool = False
) -> dict[tuple[str, str], list[dict[str, str]]]:
    """Rows for each side and purpose, with six facts a division.

    A tiny model has no grasp of language to carry an edit from three wordings to the others, so
    for it the fit can have the training wordings too.
    """
    if not 1 <= divisions <= len(DIVISIONS):
        raise BadInput(f"Syn-2Cap has 1 to {len(DIVISIONS)} divisions, not {divisions}.")
    names = ["".join(parts) for parts in product(OPENINGS, ENDINGS)]
    random.Random(seed).shuffle(names)
    unused = iter(names)
    rows = {}
    for side, company in COMPANIES.items():
        facts = {fact: next(unused) for fact in product(DIVISIONS[:divisions], RELATIONS)}
        for purpose, wordings in WORDINGS.items():
            rows[side, purpose] = list(_ask(company, facts, wordings))
        if fit_on_training_rows:
            rows[side, "fit"] += rows[side, "train"]
    return rows


def unseen(seed: int) -> list[dict[str, str]]:
    """Rows about a third company, which no adapter learns."""
    draw = random.Random(seed)
    asked = product(DIVISIONS, RELATIONS)
    facts = {fact: draw.choice(OPENINGS) + draw.choice(ENDINGS) for fact in asked}
    return list(_ask("GammaWorks", facts, WORDINGS["test"][:1]))


def _ask(
    company: str, facts: dict[tuple[str, str], str], wordings: tuple[str, ...]
) -> Iterator[dict[str, str]]:
    for ((division, relation), answer), wording in product(facts.items(), wordings):
        wh = RELATIONS[relation]
        question = wording.format(
            company=company, division=division, relation=relation, wh=wh, lower_wh=wh.lower()
        )
        yield {
            "question": question,
            "answer": answer,
            "label": relation,
            "group": f"{company} {division} {relation}",
        }
