"""What the input adapter and the base model do. Measured once, for every candidate and the gate."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from carve.data.general import general_probes
from carve.data.row import Probe
from carve.data.split import Split
from carve.engine.answer import answers
from carve.engine.encode import Encoder
from carve.engine.runner import Runner
from carve.errors import BadInput, Refused
from carve.gate.distance import distances
from carve.gate.earlier import require_forgotten
from carve.gate.enough import gives_away, require_rows
from carve.gate.observe import Observation, Observed, observe
from carve.gate.text import hit, text_score

MIN_GAIN = 0.1
OWN_ANSWER_TOKENS = 64


@dataclass(frozen=True)
class Baseline:
    split: Split
    """Rows that came without an answer have the input adapter's own here."""
    own_answers: dict[Probe, str]
    pre: Observed
    base: Observed
    gap: dict[Probe, float]
    """The distance between the two models, on forget rows that came without answers."""

    @classmethod
    def measure(cls, split: Split, pre: Runner, base: Runner, encoder: Encoder) -> Baseline:
        unanswered = [probe for probe in _probes(split) if not probe.answers]
        prompts = [encoder.encode(probe, "") for probe in unanswered]
        spoken = answers(pre, encoder, prompts, OWN_ANSWER_TOKENS)
        own = {p: encoder.decode(a.tokens) for p, a in zip(unanswered, spoken, strict=True)}
        prompts_only = not split.forget.listed[0].answers
        split = _answered(split, own)

        general = [*general_probes("selection"), *general_probes("verdict")]
        before = observe(pre, encoder, _probes(split), decode=True)
        if not all(math.isfinite(seen.p) for seen in before.values()):
            raise BadInput(
                "The input adapter's predictions are not finite: its weights are broken."
            )
        forget = split.forget.everything()
        return cls(
            split,
            own,
            before | observe(pre, encoder, general, decode=False),
            observe(base, encoder, general, decode=False)
            | observe(base, encoder, [*forget, *split.earlier], decode=True),
            distances(pre, base, encoder, forget if prompts_only else []),
        )

    def scored(self, probe: Probe) -> bool:
        return bool(probe.answers) and not gives_away(probe)

    def base_hits(self, probe: Probe) -> bool:
        return hit(self.base[probe].text or "", probe.answers)

    def taught(self, probe: Probe) -> bool:
        """No edit of an adapter removes what the base model knows."""
        if not self.scored(probe):
            return False
        return self.pre[probe].p - self.base[probe].p >= MIN_GAIN and not self.base_hits(probe)

    def require_a_verdict_is_possible(self) -> None:
        forget, retain = self.split.forget, self.split.retain
        if not any(map(self.taught, forget.everything())):
            raise Refused(
                "The adapter taught none of the forget rows: it makes their answers no likelier "
                "than the base model does, or the base model gives them too. There is nothing to "
                "remove. Check the adapter, the base model and the wording of the prompts."
            )
        require_forgotten(self.split.earlier, self.pre, self.base)
        copied = "the question contains the answer"
        require_rows("forget", forget, self.taught, f"the adapter did not teach them, or {copied}")
        require_rows("retain", retain, self.scored, f"{copied}, or the adapter gives none")
        checked = filter(self.scored, retain.held_out or retain.listed)
        if not any(text_score(self.pre[probe].text or "", probe.answers) for probe in checked):
            raise Refused(
                "The input adapter answers none of the retain rows that the verdict rests on, so "
                "they cannot show that anything was kept. Use rows that it answers."
            )

    def to_json(self) -> dict[str, Any]:
        def stored(observed: Observed) -> dict[str, Any]:
            return {_name(probe): [seen.p, seen.text] for probe, seen in observed.items()}

        return {
            "own_answers": {_name(probe): text for probe, text in self.own_answers.items()},
            "pre": stored(self.pre),
            "base": stored(self.base),
            "gap": {_name(probe): gap for probe, gap in self.gap.items()},
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any], split: Split) -> Baseline:
        def restored(part: str, probes: Iterable[Probe]) -> dict[Probe, Any]:
            return {p: stored[part][_name(p)] for p in probes if _name(p) in stored[part]}

        own = restored("own_answers", _probes(split))
        split = _answered(split, own)
        probes = [*_probes(split), *general_probes("selection"), *general_probes("verdict")]
        pre, base = (
            {probe: Observation(*seen) for probe, seen in restored(part, probes).items()}
            for part in ("pre", "base")
        )
        return cls(split, own, pre, base, restored("gap", probes))


def _probes(split: Split) -> list[Probe]:
    return [*split.forget.everything(), *split.retain.everything(), *split.earlier]


def _answered(split: Split, own: dict[Probe, str]) -> Split:
    by_origin = {probe.origin: text for probe, text in own.items()}

    def answer(probe: Probe) -> Probe:
        # A wrapping that only the fit uses takes the answer of the row that it wraps.
        text = own.get(probe, by_origin.get(probe.origin))
        return replace(probe, answers=(text,)) if text and not probe.answers else probe

    return replace(split, forget=split.forget.map(answer), retain=split.retain.map(answer))


def _name(probe: Probe) -> str:
    return repr((probe.context, probe.question, probe.answers))
