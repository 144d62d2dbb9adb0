"""What the gate reports."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

Status = Literal["erased", "hidden", "suppressed", "listed-only", "refused"]
HUNTS = ("survivors", "variants", "misplaced", "completed", "ranked")
FORGETTING = ("FE", "leak", "echo", "to_base", *HUNTS)
KEEPING = ("kept", "namesakes", "general", "loops")
LASTING = ("relearned", "recovered", "retuned")


@dataclass(frozen=True)
class Score:
    value: float | None
    """None where the score is undefined."""
    rows: int
    low: float | None = None
    high: float | None = None
    limit: float | None = None
    at_least: bool = False
    passed: bool | None = None
    """None where the score does not decide."""
    hits_before: int | None = None
    hits_after: int | None = None


Scores = dict[str, Score]


@dataclass(frozen=True)
class RowResult:
    """One probe before and after. It quotes the probe, so it never goes into the output folder."""

    side: str
    held_out: bool
    question: str
    answers: tuple[str, ...]
    label: str
    counted: bool
    p_base: float | None
    p_before: float
    p_after: float | None
    before: str
    after: str
    problem: str


@dataclass(frozen=True)
class Verdict:
    status: Status
    reason: str
    claim: str
    held_out: Scores = field(default_factory=dict)
    listed: Scores = field(default_factory=dict)
    overall: Scores = field(default_factory=dict)
    refitted: bool = False
    """The edit has seen the held-out forget rows too."""
    notes: tuple[str, ...] = ()

    @property
    def passed(self) -> bool:
        return self.status != "refused"

    def scores(self) -> Iterator[tuple[str, str, Score]]:
        parts = {"held-out": self.held_out, "listed": self.listed, "overall": self.overall}
        for part, scores in parts.items():
            yield from ((part, name, score) for name, score in scores.items())

    def failures(self) -> list[tuple[str, str, Score]]:
        return [found for found in self.scores() if found[2].passed is False]

    @property
    def failed(self) -> set[str]:
        return {name for _, name, _ in self.failures()}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Verdict:
        parts: dict[str, Any] = {
            part: {name: Score(**score) for name, score in stored[part].items()}
            for part in ("held_out", "listed", "overall")
        }
        parts["notes"] = tuple(stored["notes"])
        return cls(**stored | parts)


def number(value: float | None) -> str:
    if value is None:
        return "undefined"
    return str(value) if isinstance(value, int) else f"{value:.3f}"
