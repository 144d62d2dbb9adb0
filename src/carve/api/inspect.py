"""The spectrum alone."""

from __future__ import annotations

from typing import Any

from carve.api.failures import explaining
from carve.api.inputs import Adapter, Inputs, opened
from carve.api.start import load
from carve.data.read import Source
from carve.options import Options
from carve.results import Spectrum


def inspect(
    adapter: Adapter, forget: Source, retain: Source, *, tokenizer: Any = None, **options: Any
) -> Spectrum:
    """Show the spectrum by layer: can these be separated?

    It is measured on the rows that `erase` would fit.
    """
    settings = Options.of("inspect", options)
    with explaining(), opened(adapter, tokenizer) as folder:
        inputs = Inputs.read(folder, settings.sources(forget, retain), settings)
        models, split = load(inputs), inputs.split
        from carve.api.steps import spectrum_of
        from carve.edit.task import Task

        return spectrum_of(Task.of(models, split.forget.fit, split.retain.fit, settings.seed))
