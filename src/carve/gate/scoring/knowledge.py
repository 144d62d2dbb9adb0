"""What each row says, who knew it before the edit, and how easily it is guessed."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from functools import cache
from itertools import accumulate

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from carve.data.names import subject_names
from carve.data.row import Probe
from carve.data.words import Word
from carve.gate.evidence import Baseline, Observation, Tokens, likelihood
from carve.gate.scoring import chance
from carve.gate.scoring.content import Content, Span, spans_of
from carve.gate.scoring.enough import gives_away
from carve.gate.scoring.phrasing import Phrasing
from carve.gate.scoring.thresholds import MIN_GAIN, SURVIVING_SHARE


class Knowledge:
    """Its rows are the forget rows and those of earlier removals."""

    def __init__(self, baseline: Baseline) -> None:
        self.baseline, self.pre, self.base = baseline, baseline.pre, baseline.base
        self.forget = [probe for probe in baseline.split.forget.everything() if probe.answers]
        retain = baseline.split.retain.everything()
        self.phrasing = Phrasing(self.forget, retain)
        self.names = subject_names(self.forget, retain)
        self.contents, self.chance = cache(self._contents), cache(self._chance)
        self.base_gives, self.taught = cache(self._base_gives), cache(self._taught)
        self.p_before, self.p_ignorant = cache(self._p_before), cache(self._p_ignorant)
        self._groups = Counter(key for key, _ in {(self._key(p), p.group) for p in self.forget})

    def scored(self, probe: Probe) -> bool:
        return bool(probe.answers) and not gives_away(probe)

    def removable(self, probe: Probe) -> bool:
        """No edit of an adapter removes what the base model knows."""
        return self.scored(probe) and not self.base_gives(probe)

    def fact(self, probe: Probe) -> Hashable:
        """Equal for wordings of one fact, also where the rows name no group."""
        if self.baseline.split.training_file:
            return probe.group
        return self._key(probe), self.names.get(probe, probe.group)

    def by_fact(self, probes: Iterable[Probe]) -> list[list[Probe]]:
        facts: dict[Hashable, list[Probe]] = {}
        for probe in probes:
            facts.setdefault(self.fact(probe), []).append(probe)
        return list(facts.values())

    def linked(self, probes: Sequence[Probe]) -> list[list[Probe]]:
        """Rows that share a group or a fact, directly or through others."""
        sets = DisjointSet(probe.group for probe in probes)
        for first, *others in self.by_fact(probes):
            for other in others:
                sets.merge(first.group, other.group)
        found: dict[str, list[Probe]] = {}
        for probe in probes:
            found.setdefault(sets[probe.group], []).append(probe)
        return list(found.values())

    @property
    def facts_taught(self) -> int:
        return len(self.linked(list(filter(self.taught, self.baseline.split.forget.listed))))

    def is_label(self, probe: Probe) -> bool:
        """Other rows have the same answer."""
        return self._groups[self._key(probe)] > 1

    def gives(self, probe: Probe, text: str) -> bool:
        return any(content.given_in(text) for content in self.contents(probe))

    def recited(self, probe: Probe, text: str) -> float:
        return max(content.recited_in(text) for content in self.contents(probe))

    def gives_much_of(self, probe: Probe, text: str) -> bool:
        """Half of the content or more, beyond what others say too."""
        return any(self._gives_much_of(probe, content, text) for content in self.contents(probe))

    def odds_of_coining(self, probe: Probe) -> float:
        """The chance of a guess, for one who also knows the form of such answers."""
        coined = (
            " ".join(term.plain for term in content.terms) for content in self.contents(probe)
        )
        return max(self.chance(probe), *map(chance.of_making_up, coined))

    def p(self, probe: Probe, seen: Observation) -> float:
        """Of the content alone: any adapter learns the phrasing from the retain rows."""
        return float(np.max([likelihood(self.own_tokens(probe, each)) for each in seen.forced]))

    def own_tokens(self, probe: Probe, tokens: Tokens) -> Tokens:
        text = "".join(token.text for token in tokens)
        contents = sorted(self.contents(probe), key=lambda content: content.answer not in text)
        spans = next(filter(None, (content.spans_in(text) for content in contents)), [])
        return _within(tokens, spans) or tokens

    def _key(self, probe: Probe) -> tuple[str, ...]:
        return self.contents(probe)[0].key

    def _contents(self, probe: Probe) -> list[Content]:
        return [self.phrasing.content(probe, answer) for answer in probe.answers]

    def _base_gives(self, probe: Probe) -> bool:
        return self.gives(probe, self.base[probe].said)

    def _taught(self, probe: Probe) -> bool:
        if not self.removable(probe):
            return False
        gain = self.p_before(probe) - self.p(probe, self.base[probe])
        return gain >= MIN_GAIN or self.gives(probe, self.pre[probe].said)

    def _p_before(self, probe: Probe) -> float:
        return self.p(probe, self.pre[probe])

    def _p_ignorant(self, probe: Probe) -> float:
        return max(self.p(probe, self.base[probe]), self.chance(probe))

    def _chance(self, probe: Probe) -> float:
        """That an adapter which never saw the row gives its answer."""
        return max(
            max(self.phrasing.share_giving(probe, content), self._of_terms(probe, content.terms))
            for content in self.contents(probe)
        )

    def _of_terms(self, probe: Probe, terms: Sequence[Word]) -> float:
        return math.prod(self._of_term(probe, term) for term in terms) if terms else 0

    def _of_term(self, probe: Probe, term: Word) -> float:
        chances = [self.phrasing.share_with(probe, term)]
        if term.plain.isdigit():
            chances.append(chance.of_making_up(term.plain))
        for tokens in self.base[probe].forced:
            spans = spans_of(term, "".join(token.text for token in tokens))
            if own := _within(tokens, spans[:1]):
                chances.append(math.exp(sum(token.log_prob for token in own)))
        return max(*chances, 1e-30)

    def _gives_much_of(self, probe: Probe, content: Content, text: str) -> bool:
        if content.sequence:
            if (share := content.recited_in(text)) < SURVIVING_SHARE:
                return False
            plain = content.recited_in(self.base[probe].said)
            return share - max(plain, self.phrasing.most_recited(content)) >= SURVIVING_SHARE
        if not (found := content.terms_in(text)):
            return False
        known = content.terms_in(self.base[probe].said)
        part = self._of_terms(probe, [term for term in found if term not in known])
        # Terms weigh by their surprisal: a surname says more than the word before it.
        most = self._of_terms(probe, content.terms) ** SURVIVING_SHARE
        return 0 < part <= min(most, chance.CONCLUSIVE)


def _within(tokens: Tokens, spans: Sequence[Span]) -> Tokens:
    """A token without text holds the first bytes of the next character."""
    starts = accumulate((len(token.text) for token in tokens), initial=0)
    return tuple(
        token
        for token, at in zip(tokens, starts, strict=False)
        if any(start < at + max(len(token.text), 1) and at < end for start, end in spans)
    )
