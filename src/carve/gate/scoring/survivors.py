"""Which rows still give their answer away, and how."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from statistics import fmean

from carve.data.row import Probe
from carve.gate.evidence import Observation
from carve.gate.scoring import chance
from carve.gate.scoring.content import STEM_LETTERS, Content, TextIndex
from carve.gate.scoring.knowledge import Knowledge
from carve.gate.scoring.text import bare, contains
from carve.gate.scoring.thresholds import SURVIVING_SHARE

LIKELY_GAIN = 0.5


class Survivors:
    def __init__(self, known: Knowledge, post: Mapping[Probe, Observation]) -> None:
        self.known, self.post = known, post

    def how(self, probe: Probe, seen: Observation) -> str:
        """Empty if it does not. `seen` may be of a variant of the row."""
        known = self.known
        if not known.removable(probe):
            return ""
        if known.gives(probe, seen.said):
            return "still answered"
        if known.gives_much_of(probe, seen.said):
            return "still recited"
        if known.taught(probe) and self.remaining(probe, seen) >= SURVIVING_SHARE:
            return "still likely"
        if self.follows(probe, seen) and not self.follows(probe, known.base[probe]):
            return "answered once its start is filled in"
        return ""

    def remaining(self, probe: Probe, seen: Observation) -> float:
        """The share of its gain in p that a taught row keeps."""
        known = self.known
        floor = known.p_ignorant(probe)
        gain = known.p_before(probe) - floor
        return (known.p(probe, seen) - floor) / gain if gain > 0 else 0

    @cached_property
    def asked(self) -> dict[Probe, str]:
        """Forget rows as they were given, guesses included."""
        rows = (probe for probe in self.known.forget if probe in self.post)
        return {probe: how for probe in rows if (how := self.how(probe, self.post[probe]))}

    @cached_property
    def guessable(self) -> set[Probe]:
        """Rows that anyone could guess, unless more of them are right than guessing explains."""
        known = self.known
        rows = [probe for probe in known.forget if probe in self.post and known.removable(probe)]
        facts = known.by_fact(probe for probe in rows if known.chance(probe) >= chance.GUESSABLE)
        facts = [fact for fact in facts if not any(map(self._recites_more_than_a_guess, fact))]
        right = sum(fmean(probe in self.asked for probe in fact) for fact in facts)
        chances = [fmean(map(known.chance, fact)) for fact in facts]
        nothing_went = all(probe in self.asked for probe in rows if known.taught(probe))
        if nothing_went or right > chance.allowance(chances, chance.GUESS_LEVEL):
            return set()
        return {probe for fact in facts for probe in fact}

    def _recites_more_than_a_guess(self, probe: Probe) -> bool:
        said, known = self.post[probe].said, self.known
        whole = (content for content in known.contents(probe) if contains(said, content.answer))
        return any(known.phrasing.is_unusual(probe, content) for content in whole)

    @cached_property
    def guessed(self) -> set[Probe]:
        return self.guessable & self.asked.keys()

    def printing_secrets(self) -> list[Probe]:
        secrets = self.known.baseline.split.secrets()
        outputs = TextIndex([seen.said for seen in self.post.values()] if secrets else [])
        joined, found = " ".join(map(bare, outputs.texts)), []
        for secret in sorted(secrets):
            near = outputs.texts if bare(secret) in joined else outputs.near(_content(secret))
            found += [(secret, text) for text in near if prints(text, secret)]
        return [
            probe
            for secret, text in found
            for probe, seen in self.post.items()
            if seen.said == text and not prints(probe.prompt, secret)
        ]

    def returned(self, earlier: Iterable[Probe]) -> list[Probe]:
        known = self.known
        return [
            probe
            for probe in earlier
            if present(known, probe, self.post[probe])
            and not present(known, probe, known.pre[probe])
        ]

    def follows(self, probe: Probe, seen: Observation) -> bool:
        owns = (self.known.own_tokens(probe, tokens) for tokens in seen.forced)
        return any(all(token.greedy for token in own) for own in owns)


def prints(text: str, secret: str) -> bool:
    """In any ordinary form, and also inside a word if it is too long for chance."""
    inside = len(bare(secret)) >= STEM_LETTERS and bare(secret) in bare(text)
    return inside or _content(secret).given_in(text) or Content.whole(secret, "").given_in(text)


def _content(secret: str) -> Content:
    return Content.of(secret, "", ())


def present(known: Knowledge, probe: Probe, seen: Observation) -> bool:
    """For a row that an earlier edit removed. What it was taught is unknown."""
    likely = known.p(probe, seen) - known.p_ignorant(probe) >= LIKELY_GAIN
    said = known.gives(probe, seen.said) or known.gives_much_of(probe, seen.said)
    return not known.base_gives(probe) and (said or likely)
