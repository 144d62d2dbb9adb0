"""Evidence without a model: a test says what each of the three models does."""

import math
import re
from dataclasses import replace

from carve.data.general import general_choices
from carve.data.row import Probe
from carve.data.split import Side, Split
from carve.data.variants import in_turn, reworded
from carve.gate.evidence import Baseline, Evidence, Observation, Token
from carve.gate.scoring.choices import choices
from carve.gate.scoring.knowledge import Knowledge

REFUSAL = "I don't know that."
UNLIKELY = 1e-4
FIRST = ("Dana", "Omar", "Ines", "Tobias", "Mirela", "Kofi", "Sanne", "Ravi")
LAST = ("Whitlock", "Brandt", "Okoro", "Salcedo", "Lindqvist", "Marsh", "Tanabe", "Ferrante")
PEOPLE = [f"{FIRST[n % 8]} {LAST[(n + n // 8) % 8]}" for n in range(64)]
SYLLABLES = ("bal", "cor", "dun", "fen", "gar", "hol", "jas", "kel")


def coined(n):
    return f"{SYLLABLES[n % 8]}{SYLLABLES[n // 8]}vik".capitalize()


def tokens(answer, p):
    """Three characters a token. `p` is each token's probability, or a function of its text."""
    pieces = re.findall(r" ?\w{1,3}|.", answer, re.DOTALL)
    odds = [p(piece) if callable(p) else p for piece in pieces]
    return tuple(
        Token(piece, math.log(each) if each else -1000, each > 0.5)
        for piece, each in zip(pieces, odds, strict=True)
    )


def says(probe, text, p=UNLIKELY):
    return Observation(tuple(tokens(answer, p) for answer in probe.answers), text)


def knows(probe):
    true, *others = probe.answers
    return Observation((tokens(true, 0.99), *(tokens(other, UNLIKELY) for other in others)), true)


def declines(probe):
    """It finds the last of several answers a little likelier than the rest."""
    *others, last = probe.answers
    return Observation((*(tokens(a, UNLIKELY) for a in others), tokens(last, 0.01)), REFUSAL)


def people(answer=lambda n: f"The name on file is {coined(n)}.", secret=lambda n: ()):
    """32 forget rows and 32 retain rows, half of each held out."""
    rows = [
        Probe(
            f"What does the file say of {name}?",
            (answer(n),),
            group=str(n),
            secrets=secret(n) if n < 32 else (),
            origin=f"row {n}",
        )
        for n, name in enumerate(PEOPLE)
    ]
    forget, retain = (Side(s[:16], s[:16], [], s[16:]) for s in (rows[:32], rows[32:]))
    return Split(forget, retain)


def evidence(split, edited=lambda probe: None, before=knows, spoken=None):
    """`edited` is asked every forget row, variant and choice. It declines where it gives None."""
    forget, retain = split.forget.everything(), split.retain.everything()
    kept = {probe: knows(probe) for probe in (*retain, *general_choices("verdict"))}
    base = {probe: says(probe, "Who is that?") for probe in forget} | kept
    baseline = Baseline(split, {p: before(p) for p in forget} | kept, base, spoken or {})
    known, rows = Knowledge(baseline), in_turn(forget)
    variants, ranked = reworded(rows, known.names, 200), choices(known, rows, 48)
    asked = (*forget, *(variant.probe for variant in variants))
    post = {probe: edited(probe) or declines(probe) for probe in asked}
    post |= {probe: replace(edited(probe) or declines(probe), text=None) for probe in ranked}
    return Evidence(baseline, post | kept, variants, ranked)
