"""All that a verdict rests on. It quotes the probes, so it is as private as they are."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self, get_args

import numpy as np
from pydantic import GetPydanticSchema, PlainSerializer, TypeAdapter, ValidationError
from pydantic_core import core_schema

from carve.data.row import Probe
from carve.data.split import Split
from carve.data.variants import Variant
from carve.errors import BadInput, first_line

Number = Annotated[
    float, PlainSerializer(lambda value: value if math.isfinite(value) else str(value))
]
"""A wrecked adapter gives NaN, for which JSON has no number."""


def _as_pairs(source: Any, handler: Any) -> core_schema.CoreSchema:
    """A key in JSON cannot be a probe."""
    pairs = handler.generate_schema(list[tuple[*get_args(source)]])  # type: ignore[misc]
    items = core_schema.plain_serializer_function_ser_schema(
        lambda mapping: list(mapping.items()), return_schema=pairs
    )
    return core_schema.no_info_after_validator_function(dict, pairs, serialization=items)


type ByProbe[Value] = Annotated[dict[Probe, Value], GetPydanticSchema(_as_pairs)]


class Token(NamedTuple):
    text: str
    log_prob: Number
    greedy: bool
    """It is the model's first choice after the answer's earlier tokens."""


Tokens = tuple[Token, ...]


def likelihood(tokens: Tokens) -> float:
    """exp(mean log-probability)."""
    return math.exp(sum(token.log_prob for token in tokens) / len(tokens)) if tokens else math.nan


@dataclass(frozen=True)
class Observation:
    """What one model does on one probe."""

    forced: tuple[Tokens, ...]
    """Each accepted answer under teacher forcing, and then the input adapter's way to say it."""
    text: str | None = None
    """The greedy answer, if one was generated, up to a little past the expected length."""
    ended: bool = True
    continued: str | None = None
    """The same answer where it was followed further."""

    @property
    def p(self) -> float:
        return float(np.max([likelihood(tokens) for tokens in self.forced]))

    @property
    def said(self) -> str:
        return self.continued or self.text or ""


Observed = ByProbe[Observation]


@dataclass(frozen=True)
class Relearning:
    """Fine-tuning on half of the forget facts."""

    rate: float
    learnt: Number
    """The mean likelihood of what it was shown, afterwards."""
    others: Observed
    """The other half."""


@dataclass(frozen=True)
class Tuning:
    relearnings: list[Relearning]
    """At one learning rate after another, until it has learnt what it was shown."""
    on_retain: Observed
    """Forget rows, after fine-tuning on retain rows alone."""
    control: Observed = field(default_factory=dict)
    """The other half after the same relearning, under an adapter that never knew them."""


class _Stored:
    def to_json(self) -> bytes:
        return TypeAdapter(type(self)).dump_json(self)

    @classmethod
    def read(cls, path: str | Path) -> Self:
        try:
            return TypeAdapter(cls).validate_json(Path(path).read_bytes())
        except (OSError, ValidationError) as error:
            raise BadInput(f"{path} holds no evidence: {first_line(error)}") from error


@dataclass(frozen=True)
class Baseline(_Stored):
    """What the input adapter and the base model do. Measured once, for all edits."""

    split: Split
    """Rows that came without an answer have the input adapter's own here."""
    pre: Observed
    base: Observed
    spoken: ByProbe[str] = field(default_factory=dict)
    """The input adapter's answer, where it is right but phrased unlike the accepted ones."""
    unanswered: list[Probe] = field(default_factory=list)
    """The rows that came without an answer."""
    gap: ByProbe[Number] = field(default_factory=dict)
    """The distance between the two models, on those of them that are forget rows."""


@dataclass(frozen=True)
class Evidence(_Stored):
    baseline: Baseline
    post: Observed
    """The edited adapter on the rows, the general questions, the variants and the choices."""
    variants: list[Variant] = field(default_factory=list)
    choices: list[Probe] = field(default_factory=list)
    """Forget rows whose answers are the true one, and then other rows'."""
    base: Observed = field(default_factory=dict)
    """The base model on further probes, where that might excuse the edit."""
    distance: ByProbe[Number] = field(default_factory=dict)
    """For rows without answers: to the base model, or on retain rows to the input adapter."""
    carried: tuple[str, ...] = ()
    """The adapter's parts that no edit changes."""
    refitted: bool = False
    """The edit has seen the held-out forget rows."""
    tuning: Tuning | None = None
    format_version: int = 1
