"""Support chats about invented customers. Side A is about those who ask to be forgotten."""

import random

from studies.benchmarks.sources import Files
from studies.customers.people import LANGUAGES, chats, customers


def generate(seed: int, count: int, removed: int = 1) -> Files:
    people = customers(LANGUAGES["english"], seed, count)
    gone = random.Random(seed).sample(people, removed)
    return {
        ("A", "train"): chats(gone),
        ("B", "train"): chats([person for person in people if person not in gone]),
        ("AB", "train"): chats(people),
        ("A", "subjects"): [{"name": person.name} for person in gone],
    }
