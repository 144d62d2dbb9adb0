"""From checked input to a loaded model. The checks come first: importing torch takes seconds."""

from dataclasses import replace
from functools import cache

from carve.api.inputs import Inputs
from carve.data.row import Probe
from carve.data.split import Split
from carve.errors import BadInput
from carve.progress import log
lazy from carve.engine.models import Models
lazy from carve.gate.evidence import Baseline
lazy from carve.gate.scoring.possible import require_a_verdict_is_possible
lazy from carve.observe.baseline import observe_baseline
lazy from carve.observe.observer import Observer


def load(inputs: Inputs) -> Models:
    inputs.require_base()

    options = inputs.options
    settings = options.device, options.dtype, options.raw_prompts
    return Models(inputs.adapter, inputs.base, inputs.revision, *settings)


def start(inputs: Inputs, baseline: Baseline | None = None) -> Observer:
    """Measures the baseline, unless it is given. Raises Refused where no verdict is possible."""
    for line in () if baseline else inputs.found:
        log.info("%s", line)
    inputs.require_base()
    inputs.require_enough_rows()

    models = load(inputs)
    observer = Observer(models, baseline or observe_baseline(models, usable(inputs.split, models)))
    require_a_verdict_is_possible(observer.known)
    return observer


def usable(split: Split, models: Models) -> Split:
    """A training file is not refused for rows that the template or the context cannot take."""
    if not (coverage := split.training_file):
        return split

    @cache
    def fits(probe: Probe) -> bool:
        return all(models.encoder.accepts(probe, answer) for answer in probe.answers)

    lost = [{p.origin for p in side.everything() if not fits(p)} for side in split.sides().values()]
    if places := sorted(set.union(*lost)):
        log.warning(
            "%d rows are too long for the model, or its chat template rejects them: %s",
            len(places),
            "; ".join(places[:8]),
        )
    forget, retain = split.forget.only(fits), split.retain.only(fits)
    if not (forget.fit and retain.fit):
        raise BadInput("The model can take none of the forget rows, or none of the retain rows.")
    coverage = replace(coverage, unusable=coverage.unusable + len(lost[0]))
    return replace(split, forget=forget, retain=retain, training_file=coverage)
