"""From checked input to a loaded model. The checks come first: importing torch takes seconds."""

from __future__ import annotations

from typing import TYPE_CHECKING

from carve.api.inputs import Inputs

if TYPE_CHECKING:
    from carve.engine.models import Models
    from carve.gate.evidence import Baseline
    from carve.observe.observer import Observer


def load(inputs: Inputs) -> Models:
    inputs.require_base()
    from carve.engine.models import Models

    options = inputs.options
    settings = options.device, options.dtype, options.raw_prompts
    return Models(inputs.adapter, inputs.base, inputs.revision, *settings)


def start(inputs: Inputs, baseline: Baseline | None = None) -> Observer:
    """Measures the baseline, unless it is given. Raises Refused where no verdict is possible."""
    inputs.require_base()
    inputs.require_enough_rows()
    from carve.gate.verdict import require_a_verdict_is_possible
    from carve.observe.baseline import observe_baseline
    from carve.observe.observer import Observer

    models = load(inputs)
    observer = Observer(models, baseline or observe_baseline(models, inputs.split))
    require_a_verdict_is_possible(observer.known)
    return observer
