"""The spectrum alone."""

from typing import Any

from carve.api.failures import explaining
from carve.api.inputs import Adapter, Inputs, opened
from carve.api.start import load, usable
from carve.data.read import Source
from carve.options import Options
from carve.results import Inspection
lazy from carve.api.steps import spectrum_of
lazy from carve.edit.task import Task


def inspect(
    adapter: Adapter,
    forget: Source | None = None,
    retain: Source | None = None,
    *,
    tokenizer: Any = None,
    **options: Any,
) -> Inspection:
    """Show what would go, and the spectrum by layer, without editing.

    The spectrum is measured on the rows that `erase` would fit.
    """
    settings = Options.of("inspect", options)
    with explaining(), opened(adapter, tokenizer) as folder:
        inputs = Inputs.read(folder, settings.sources(forget, retain), settings)
        models = load(inputs)
        split = usable(inputs.split, models)

        task = Task.of(models, split.forget.fit, split.retain.fit, settings.seed)
        return Inspection(spectrum_of(task).modules, found=list(inputs.found))
