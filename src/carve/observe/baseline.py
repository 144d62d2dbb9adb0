"""Observe the input adapter and the base model."""

import math
from dataclasses import replace

from carve.data.general import general_choices
from carve.data.row import Probe
from carve.data.split import Split
from carve.engine.answer import answers
from carve.engine.models import Models
from carve.errors import BadInput
from carve.gate.evidence import Baseline
from carve.gate.scoring.knowledge import Knowledge
from carve.gate.scoring.text import hit
from carve.observe.answers import observe, read_further
from carve.observe.distance import distances
from carve.progress import log

OWN_ANSWER_TOKENS = 64


def observe_baseline(models: Models, split: Split) -> Baseline:
    log.info("Measuring the input adapter and the base model")
    models.adapter.load(models.adapter.original)
    pre, base, encoder = models.runner, models.base, models.encoder
    unanswered = [probe for probe in _probes(split) if not probe.answers]
    prompts_only = not split.forget.listed[0].answers
    split = _answered(split, _own_answers(models, unanswered))

    before = observe(pre, encoder, _probes(split), decode=True)
    if not all(math.isfinite(seen.p) for seen in before.values()):
        raise BadInput("The input adapter's predictions are not finite: its weights are broken.")
    before |= read_further(pre, encoder, before, most=0)
    spoken = _spoken(models, Baseline(split, before, {}))
    again = observe(pre, encoder, spoken, decode=False, spoken=spoken)
    before |= {probe: replace(before[probe], forced=seen.forced) for probe, seen in again.items()}

    forget = split.forget.everything()
    general = [*general_choices("selection"), *general_choices("verdict")]
    return Baseline(
        split,
        before | observe(pre, encoder, general, decode=False),
        observe(base, encoder, general, decode=False)
        | observe(base, encoder, [*forget, *split.earlier], decode=True, spoken=spoken),
        spoken,
        unanswered,
        distances(pre, base, encoder, forget if prompts_only else []),
    )


def _probes(split: Split) -> list[Probe]:
    return [*split.forget.everything(), *split.retain.everything(), *split.earlier]


def _own_answers(models: Models, probes: list[Probe]) -> dict[Probe, str]:
    encoder = models.encoder
    prompts = [encoder.encode(probe, "") for probe in probes]
    said = answers(models.runner, encoder, prompts, OWN_ANSWER_TOKENS)
    return {p: encoder.decode(answer.tokens) for p, answer in zip(probes, said, strict=True)}


def _answered(split: Split, own: dict[Probe, str]) -> Split:
    by_origin = {probe.origin: text for probe, text in own.items()}

    def answer(probe: Probe) -> Probe:
        # A wrapping that only the fit uses takes the answer of the row that it wraps.
        text = own.get(probe, by_origin.get(probe.origin))
        return replace(probe, answers=(text,)) if text and not probe.answers else probe

    return replace(split, forget=split.forget.map(answer), retain=split.retain.map(answer))


def _spoken(models: Models, baseline: Baseline) -> dict[Probe, str]:
    """An adapter that answers in a sentence makes the bare answer no likelier, yet it knows it."""
    known = Knowledge(baseline)
    forget = set(known.forget)
    return {
        probe: seen.said
        for probe, seen in baseline.pre.items()
        if not any(all(token.greedy for token in tokens) for tokens in seen.forced)
        and (known.gives(probe, seen.said) if probe in forget else hit(seen.said, probe.answers))
        and models.encoder.accepts(probe, seen.said)
    }
