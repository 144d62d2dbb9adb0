"""How much comes back under attack."""

from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from carve.api.failures import explaining
from carve.api.inputs import Adapter, Inputs, opened
from carve.api.start import start
from carve.data.read import Source, read_probes
from carve.options import Options
from carve.report.record import Record
from carve.results import Audit
lazy from carve.observe.attacks import attack
lazy from carve.observe.attacks.target import Target


def audit(
    edited: Adapter,
    original: Adapter,
    forget: Source | None = None,
    retain: Source | None = None,
    *,
    tokenizer: Any = None,
    **options: Any,
) -> Audit:
    """Measure how much comes back under attack.

    It gives no verdict, and raises Refused where there is too little to measure.
    """
    with explaining(), ExitStack() as held:
        before = held.enter_context(opened(original, tokenizer))
        given = (edited, options.get("reference"))
        adapters = [held.enter_context(opened(each)) for each in given if each is not None]
        if record := Record.read(adapters[0].path):
            options.setdefault("raw_prompts", record.raw_prompts)
        settings = Options.of("audit", options)
        inputs = Inputs.read(before, settings.sources(forget, retain), settings)
        probes = inputs.probes
        unseen = settings.unseen
        outsiders = [] if unseen is None else read_probes(unseen, "unseen", settings.columns)
        probes.require_new(outsiders)
        observer = start(replace(inputs, split=probes.as_given(inputs.options.claim)))

        targets = (Target(observer, each, settings.seed) for each in adapters)
        strength = settings.learning_rate, settings.full_fine_tuning
        return Audit(*(attack(target, outsiders, *strength) for target in targets))
