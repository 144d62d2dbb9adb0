"""Whom a forget row is about, and other ways to write that name."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

import regex

from carve.data.row import Probe
from carve.data.words import words

MOST_WORDS = 6
_CAPITALISED = r"\p{Lu}[\p{L}\p{M}]*(?:[-'’]\p{Lu}[\p{L}\p{M}]*)*"
_NAME = regex.compile(rf"\b{_CAPITALISED}(?:(?:(?<=\b\p{{Lu}})\.)? {_CAPITALISED})*")
_SENTENCE_START = regex.compile(r"(?r)(?:^|[.!?:\n])\W*$")
_PARTS = regex.compile(r"(?V1)\s+|(?<=^\S*\p{Ll})(?=\p{Lu}\S*$)")


def subject_names(forget: Sequence[Probe], retain: Sequence[Probe]) -> dict[Probe, str]:
    """For each row that has one: the name in its prompt that forget rows use most, and no retain
    row does."""
    kept = list(dict.fromkeys(probe.prompt for probe in retain))
    found = _capitalised(forget, kept)
    nameless = [probe for probe in forget if not found[probe]]
    found |= _recurring(nameless, kept)
    uses = Counter(name for names in found.values() for name in set(names))
    best = {p: max(names, key=lambda n: (uses[n], len(n))) for p, names in found.items() if names}
    return best | {probe: probe.subject for probe in forget if probe.subject}


def other_forms(name: str) -> dict[str, str]:
    """By the kind of change."""
    unspaced = all(word.unspaced for word in words(name))
    parts = [name[0], name[1:]] if unspaced else _PARTS.split(name)
    first, last = parts[0], parts[-1]
    forms = {"name in lower case": name.lower(), "misspelt name": name[:-2] + name[-1]}
    if len(parts) > 1:
        forms = {"first name": first, "last name": last} | forms
    if len(parts) > 1 and not unspaced:
        forms["first initial"] = f"{first[0]}. {last}"
        forms["last initial"] = f"{first} {last[0]}."
        forms["last name first"] = f"{last}, {first}"
    return {kind: form for kind, form in forms.items() if form and form != name}


def _capitalised(forget: Sequence[Probe], kept: Sequence[str]) -> dict[Probe, list[str]]:
    prompts = [*(probe.prompt for probe in forget), *kept]
    lower = {word for prompt in prompts for word in regex.findall(r"\b\p{Ll}+", prompt)}
    taken = {match[0] for prompt in kept for match in _NAME.finditer(prompt)}
    openers = {name.split()[0] for name in taken}
    spans = {match[0] for probe in forget for match in _NAME.finditer(probe.prompt)}

    def names(prompt: str) -> Iterator[str]:
        for match in _NAME.finditer(prompt):
            name, (first, _, rest) = match[0], match[0].partition(" ")
            # Any word has a capital at the start of a sentence.
            if _SENTENCE_START.search(prompt, 0, match.start()):
                common = first.lower() in lower or (first in openers and not rest)
                name = rest if common or (first in openers and rest in spans) else name
            if len(name) > 1 and name not in taken:
                yield name

    return {probe: list(names(probe.prompt)) for probe in forget}


def _recurring(forget: Sequence[Probe], kept: Sequence[str]) -> dict[Probe, list[str]]:
    """Without capitals, a name is a run of words that several forget rows share."""

    def pairs(prompt: str) -> set[tuple[str, str]]:
        return set(pairwise(word.plain for word in words(prompt)))

    taken = {pair for prompt in kept for pair in pairs(prompt)}
    uses = Counter(pair for probe in forget for pair in pairs(probe.prompt) - taken)
    spread = Counter(plain for prompt in kept for plain in {word.plain for word in words(prompt)})

    def names(prompt: str) -> Iterator[str]:
        runs = groupby(pairwise(words(prompt)), lambda two: uses[two[0].plain, two[1].plain] > 1)
        for run in (list(run) for shared, run in runs if shared):
            # The words on either side of a name, such as a possessive, recur with it.
            own = [w for w in (run[0][0], *(b for _, b in run)) if spread[w.plain] < len(kept) / 8]
            if 0 < len(own) <= MOST_WORDS and own[-1].end - own[0].start > 1:
                yield prompt[own[0].start : own[-1].end]

    return {probe: list(names(probe.prompt)) for probe in forget}
