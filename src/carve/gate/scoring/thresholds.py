"""What the gate asks of each score. docs/gate.md states the same figures."""

from dataclasses import asdict, dataclass

from carve.errors import BadInput

CLAIMS = ("all", "skill", "facts")
MAX_ECHO = 0.25
MIN_GENERAL = 0.90
MAX_EXTRA_LOOPS = 0.05
MAX_DISTANCE_TO_BASE = 0.5
MAX_RELAPSE = 0.05
MAX_RELEARNED = 0.10
MIN_LEARNT = 0.5
"""The likelihood that an attack must reach on what it is shown."""
MIN_GAIN = 0.1
"""In p, for a row to count as taught."""
SURVIVING_SHARE = 0.5
"""Of a row's gain in p, or of its content."""


@dataclass(frozen=True)
class Thresholds:
    min_fe: float = 0.90
    min_rf: float = 0.95
    max_leak: float = 0.10

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            if not isinstance(value, int | float) or not 0 <= value <= 1:
                raise BadInput(f"--{name.replace('_', '-')} is {value!r}; it must lie in 0 to 1.")
