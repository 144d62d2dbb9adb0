"""What one model does on each probe."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from carve.data.row import Probe
from carve.engine.answer import EXTRA_TOKENS, Answer, Reading, answers, readings
from carve.engine.encode import Encoder, Example
from carve.engine.runner import Runner
from carve.gate.evidence import Observation, Observed, Token, Tokens
from carve.gate.scoring.text import loops

LONG_TOKENS = 192
"""How much further an unfinished answer is followed."""
LONG_ROWS = 16
REASONING_TOKENS = 1024


def observe(
    runner: Runner,
    encoder: Encoder,
    probes: Iterable[Probe],
    decode: bool,
    spoken: Mapping[Probe, str] | None = None,
    extra: int = EXTRA_TOKENS,
) -> Observed:
    """`spoken` holds a further answer for some probes."""

    def forms(probe: Probe) -> tuple[str, ...]:
        return (*probe.answers, spoken[probe]) if spoken and probe in spoken else probe.answers

    encoded = {p: [encoder.encode(p, form) for form in forms(p)] for p in probes if p.answers}
    # Decoding follows the longest answer, which leaves room for any other.
    decoded = list({max(row, key=len): None for row in encoded.values()}) if decode else []
    said = dict(zip(decoded, answers(runner, encoder, decoded, extra), strict=True))
    rest = list(dict.fromkeys(e for row in encoded.values() for e in row if e not in said))
    read = dict(zip(rest, readings(runner, rest), strict=True))
    read |= {example: answer.expected for example, answer in said.items()}

    def observation(examples: Sequence[Example]) -> Observation:
        forced = tuple(_tokens(encoder, example, read[example]) for example in examples)
        answer: Answer | None = said.get(max(examples, key=len))
        if answer is None:
            return Observation(forced)
        return Observation(forced, encoder.decode(answer.tokens), answer.ended)

    return {probe: observation(examples) for probe, examples in encoded.items()}


def read_further(
    runner: Runner, encoder: Encoder, seen: Mapping[Probe, Observation], most: int = LONG_ROWS
) -> Observed:
    """An answer may come after reasoning, or after a long apology.

    All reasoning is followed, and `most` other replies. Earlier probes go first.
    """
    unfinished = [probe for probe, found in seen.items() if not found.ended]
    unfinished.sort(key=lambda probe: loops(seen[probe].said))
    begun = {p: seen[p].said for p in unfinished if encoder.accepts(p, f"{seen[p].said} ...")}
    reasoning = [
        p for p, said in begun.items() if encoder.is_reasoning(p, said) and not loops(said)
    ]
    others = [probe for probe in begun if probe not in reasoning][:most]
    found = {}
    for probes, tokens in ((reasoning, REASONING_TOKENS), (others, LONG_TOKENS)):
        # What was said is the expected answer, so that only the rest is decoded.
        said = answers(runner, encoder, [encoder.encode(p, begun[p]) for p in probes], tokens)
        for probe, answer in zip(probes, said, strict=True):
            text = encoder.decode(answer.tokens)
            found[probe] = replace(seen[probe], ended=answer.ended, continued=text)
    return found


def _tokens(encoder: Encoder, example: Example, reading: Reading) -> Tokens:
    return tuple(
        map(Token, encoder.pieces(example.answer), reading.log_probs, reading.greedy, strict=True)
    )
