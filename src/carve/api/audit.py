"""How much comes back under attack."""

from __future__ import annotations

from contextlib import ExitStack
from typing import Any

from carve.api.failures import explaining
from carve.api.inputs import Adapter, Inputs, opened
from carve.api.start import start_job
from carve.data.read import Source, read_probes
from carve.data.sets import ProbeSets
from carve.errors import BadInput
from carve.options import Options
from carve.report.record import Record
from carve.results import Audit


def audit(
    edited: Adapter,
    original: Adapter,
    forget: Source,
    retain: Source,
    *,
    reference: Adapter | None = None,
    unseen: Source | None = None,
    learning_rate: float = 1e-3,
    tokenizer: Any = None,
    **options: Any,
) -> Audit:
    """Measures, and gives no verdict. Raises Refused where there is too little to measure.

    `reference` is an adapter trained without the forget rows. `unseen` holds rows like them that
    no adapter was trained on, for membership inference.
    """
    if not 0 < learning_rate < 1:
        raise BadInput(f"--learning-rate is {learning_rate!r}; it must lie between 0 and 1.")
    with explaining(), ExitStack() as held:
        before = held.enter_context(opened(original, tokenizer))
        adapters = [held.enter_context(opened(a)) for a in (edited, reference) if a is not None]
        if record := Record.read(adapters[0].path):
            options.setdefault("raw_prompts", record.raw_prompts)
        settings = Options(**options)
        probes = ProbeSets.read({"forget": forget, "retain": retain}, settings.columns)
        outsiders = [] if unseen is None else read_probes(unseen, "unseen", settings.columns)
        probes.require_new(outsiders)
        inputs = Inputs(before, probes, probes.as_given("all"), settings)
        job = start_job(inputs)
        from carve.observe.attacks import attack
        from carve.observe.attacks.target import Target

        return Audit(*(attack(Target(job, each), outsiders, learning_rate) for each in adapters))
