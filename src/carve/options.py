"""The settings that the command, the Python functions and the pipeline share."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import asdict, dataclass

from carve.errors import BadInput
from carve.search.plans import PLANS

CLAIMS = ("all", "skill", "facts")
METHODS = tuple(PLANS)
DTYPES = ("auto", "float32", "bfloat16", "float16")


@dataclass(frozen=True)
class Thresholds:
    min_fe: float = 0.90
    min_rf: float = 0.95
    max_leak: float = 0.10

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            if not isinstance(value, int | float) or not 0 <= value <= 1:
                raise BadInput(f"--{name.replace('_', '-')} is {value!r}; it must lie in 0 to 1.")


@dataclass(frozen=True)
class Columns:
    """Names of columns, where they are not among the usual ones."""

    question: str | None = None
    answer: str | None = None
    ignore_answers: bool = False


@dataclass(frozen=True)
class Options:
    claim: str = "all"
    method: str = "auto"
    durable: bool = False
    base: str | None = None
    device: str = "auto"
    dtype: str = "auto"
    seed: int = 0
    min_fe: float = Thresholds.min_fe
    min_rf: float = Thresholds.min_rf
    max_leak: float = Thresholds.max_leak
    question_column: str | None = None
    answer_column: str | None = None
    no_answers: bool = False
    raw_prompts: bool = False

    def __post_init__(self) -> None:
        _check_choice("claim", self.claim, CLAIMS)
        _check_choice("method", self.method, METHODS)
        _check_choice("dtype", self.dtype, DTYPES)
        _ = self.thresholds

    @property
    def plan(self) -> str:
        return "distil" if self.durable and self.method == "auto" else self.method

    @property
    def thresholds(self) -> Thresholds:
        return Thresholds(self.min_fe, self.min_rf, self.max_leak)

    @property
    def columns(self) -> Columns:
        return Columns(self.question_column, self.answer_column, self.no_answers)


def _check_choice(option: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise BadInput(f"--{option} is {value!r}; choose from {', '.join(choices)}.")
