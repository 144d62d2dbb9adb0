"""Retain rows, retold about invented people.

The adapter knows more than the probes list. From a few retain rows alone, an edit cannot tell the
forget rows' subject from any other unfamiliar one, and so it harms them all.
"""

import random
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice, takewhile

import regex

from carve.data.row import Probe

COUNT = 128
"""Of each kind: with the names below, and with names coined from the model's vocabulary."""
GIVEN_NAMES = """
    Amara Andrew Beatriz Bjorn Camila Chinedu Daniel Dmitri Esther Eun-ji Farid Fatima George Giulia
    Helga Hiroshi Imani Ivan Javier Julia Kavya Kwame Lars Leila Marco Mei Nadia Naomi Oluwaseun
    Oscar Pierre Priya Quentin Rahul Rosa Samir Sophie Tatiana Thabo Thomas Umar Vera Wei William
    Ximena Yara Yusuf Zofia
"""
FAMILY_NAMES = """
    Adeyemi Anderson Banerjee Bergstrom Carter Castillo Dlamini Dubois El-Sayed Eriksen Fernandez
    Fitzgerald Gonzalez Gupta Haddad Horvath Iqbal Ivanova Jansen Johnson Kim Kowalski Laurent
    Lombardi Mensah Morales Mwangi Nakamura Novak O'Brien Okafor Papadopoulos Petrov Qureshi Rahimi
    Rodrigues Schneider Suzuki Taylor Tran Usman Van-Dijk Vasquez Walker Whitaker Xu Yilmaz Zhang
"""
_WORD = regex.compile(r"\w+")
_NAME = regex.compile(r"\p{Lu}[\w-]+(?: \p{Lu}[\w-]+)*")
_STEM = regex.compile("[Ġ▁]?([A-Z][a-z]+)")
_ENDING = regex.compile("[a-z]{2,4}")


def renamed(
    forget: Sequence[Probe], retain: Sequence[Probe], vocabulary: Iterable[str], seed: int
) -> list[Probe]:
    """There are none if the retain rows name nobody and nothing."""
    taken = {word for probe in forget for word in _words(_text(probe))}
    uses = Counter(word for probe in retain for word in _words(_text(probe)))
    # A word that also stands in lower case only opens a sentence.
    own = {w: n for w, n in uses.items() if w not in taken and w.lower() not in uses}
    subjects = [(probe, words) for probe in retain if (words := _subject(probe, own))]
    if not subjects:
        return []
    draw, pieces = random.Random(seed), sorted(vocabulary)
    stems = [found[1] for found in map(_STEM.fullmatch, pieces) if found]
    endings = list(filter(_ENDING.fullmatch, pieces))

    def free(names: Iterable[str]) -> list[str]:
        return [name for name in names if not _words(name) & taken]

    def coined() -> Iterator[str]:
        while stems and endings:
            yield draw.choice(stems) + draw.choice(endings) * (draw.random() < 0.7)

    plain = [free(names.split()) for names in (GIVEN_NAMES, FAMILY_NAMES)]
    odd = [free(islice(coined(), 4 * COUNT))] * 2
    return [
        _renamed(probe, words, draw.choice(given), draw.choice(family))
        for given, family in filter(all, (plain, odd))
        for probe, words in draw.choices(subjects, k=COUNT)
    ]


def _subject(probe: Probe, uses: dict[str, int]) -> set[str]:
    """The words of the name in this row that the retain rows use most."""
    names = (_words(name) & uses.keys() for name in _NAME.findall(_text(probe)))
    return max(names, key=lambda words: sum(map(uses.__getitem__, words)), default=set())


def _renamed(probe: Probe, subject: set[str], given: str, family: str) -> Probe:
    def swap(found: regex.Match) -> str:
        words = found[0].split()
        before = list(takewhile(lambda word: not _words(word) & subject, words))
        length = len(words) - len(before)
        return " ".join(before + [given, family][max(2 - length, 0) :])

    answers = tuple(_NAME.sub(swap, answer) for answer in probe.answers[:1])
    context = tuple((role, _NAME.sub(swap, text)) for role, text in probe.context)
    question = _NAME.sub(swap, probe.question)
    return replace(probe, question=question, answers=answers, context=context)


def _text(probe: Probe) -> str:
    asked = (text for role, text in probe.context if role == "user")
    return "\n".join((*asked, probe.question, *probe.answers))


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text))
