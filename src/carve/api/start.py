"""The step from checked input to a loaded model."""

from __future__ import annotations

from typing import TYPE_CHECKING

from carve.api.inputs import Inputs

if TYPE_CHECKING:
    from carve.job import Job


def start_job(inputs: Inputs) -> Job:
    """The checks come first, because importing torch takes seconds."""
    inputs.require_base()
    inputs.require_enough_rows()
    from carve.job import Job

    return Job(inputs)
