"""What a run was given, for its report and its certificate."""

from dataclasses import replace
from datetime import UTC, datetime

from carve.adapter.folder import AdapterFolder, file_hash
from carve.api.inputs import Inputs
from carve.data.read import name_of
from carve.gate.result import Verdict
from carve.results import About

QUICKLY_RETRAINED = 400
"""Five passes over this many rows cost about what one deletion does."""


def about_run(inputs: Inputs, edited: AdapterFolder | None = None, facts: int = 0) -> About:
    return About(
        date=datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC"),
        adapter=inputs.adapter.name,
        files={name: name_of(given, "given in Python") for name, given in inputs.sources.items()},
        subjects=inputs.options.subjects,
        found=list(inputs.found),
        request_id=str(inputs.options.request_id or ""),
        input_hash=file_hash(inputs.adapter.weights),
        output_hash=file_hash(edited.weights) if edited else "",
        facts=facts,
    )


def with_retraining_advice(verdict: Verdict, inputs: Inputs) -> Verdict:
    coverage = inputs.split.training_file
    if verdict.passed or not coverage or coverage.rows > QUICKLY_RETRAINED:
        return verdict
    advice = (
        f"The training file has only {coverage.rows} rows, so training again without the forget "
        "rows is likely quicker than another try. `carve verify` then certifies that adapter."
    )
    return replace(verdict, reason=f"{verdict.reason} {advice}")
