"""The spectrum alone."""

from __future__ import annotations

from typing import Any

from carve.api.failures import explaining
from carve.api.inputs import Adapter, Inputs, opened
from carve.data.read import Source
from carve.options import Options
from carve.results import Spectrum


def inspect(
    adapter: Adapter, forget: Source, retain: Source, *, tokenizer: Any = None, **options: Any
) -> Spectrum:
    """The spectrum of every module, on the rows that `erase` would fit."""
    with explaining(), opened(adapter, tokenizer) as folder:
        inputs = Inputs.read(folder, {"forget": forget, "retain": retain}, Options(**options))
        inputs.require_base()
        from carve.job import Job

        job = Job(inputs)
        return job.spectrum(job.workbench(inputs.split.forget.fit, inputs.split.retain.fit))
