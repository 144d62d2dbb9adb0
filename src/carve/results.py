"""What the commands return, and how it is stored."""

from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from carve.gate.result import RowResult, Score, Scores, Verdict
lazy from carve.gate.evidence import Evidence

FORMAT_VERSION = 2
DELETION = "deletion"
CERTIFICATE = "certificate.html"
CUT_THRESHOLD = 1.5
"""The paper's λ: a direction counts as forget-heavy from here on."""


@dataclass(frozen=True)
class Step:
    method: str
    settings: dict[str, Any] = field(default_factory=dict)

    def __str__(self) -> str:
        sharp = self.method == "wide-cut" and "floor" in self.settings
        name = "sharp cut" if sharp else self.method.replace("-cut", " cut")
        shown = (f"{k.replace('_', ' ')} {v}" for k, v in self.settings.items() if k != "renamed")
        return f"{name} ({', '.join(shown)})" if self.settings else name


Recipe = tuple[Step, ...]


def deletes(recipe: Recipe) -> bool:
    return any(step.method == DELETION for step in recipe)


def describe(recipe: Recipe) -> str:
    return " + ".join(map(str, recipe))


@dataclass(frozen=True)
class Trial:
    """One candidate edit, scored on rows that the verdict does not rest on."""

    recipe: Recipe
    scores: Scores
    remains: float
    """The largest forget-side error, as a share of what the gate allows."""
    damage: float
    """The same for the retain side and general ability."""

    @property
    def shortfall(self) -> float:
        return max(self.remains, self.damage)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Trial:
        scores = {name: Score(**score) for name, score in stored["scores"].items()}
        return cls(_recipe(stored["recipe"]), scores, stored["remains"], stored["damage"])


@dataclass(frozen=True)
class ModuleSpectrum:
    layer: int
    module: str
    eigenvalues: list[float]


@dataclass(frozen=True)
class Spectrum:
    """For each module, how much more each inner direction is used by forget than by retain rows."""

    modules: list[ModuleSpectrum]
    threshold: float = CUT_THRESHOLD

    @property
    def largest(self) -> float:
        return max(module.eigenvalues[0] for module in self.modules)

    @property
    def separable(self) -> bool:
        return self.largest >= self.threshold

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Spectrum:
        return cls([ModuleSpectrum(**module) for module in stored["modules"]], stored["threshold"])


@dataclass(frozen=True)
class Inspection(Spectrum):
    found: list[str] = field(default_factory=list)
    """What the training file holds, in sentences."""


@dataclass(frozen=True)
class Attempt:
    """An edit, before its verdict."""

    recipe: Recipe
    trials: list[Trial]
    spectrum: Spectrum
    dtype: str
    evidence: Evidence | None = None
    """None until it is examined, and where the method found nothing to cut."""

    def to_json(self) -> dict[str, Any]:
        return asdict(replace(self, evidence=None))

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Attempt:
        trials = [Trial.from_json(trial) for trial in stored["trials"]]
        spectrum = Spectrum.from_json(stored["spectrum"])
        return cls(_recipe(stored["recipe"]), trials, spectrum, stored["dtype"])


@dataclass(frozen=True)
class About:
    """What a run was given. It names the subject, so it stays in the report."""

    date: str
    adapter: str
    files: dict[str, str]
    subjects: list[str]
    found: list[str]
    request_id: str
    input_hash: str
    output_hash: str
    """Empty where no adapter was written."""
    facts: int
    """How many of the listed facts the input adapter knew."""


@dataclass(frozen=True)
class Result:
    verdict: Verdict
    recipe: Recipe = ()
    trials: list[Trial] = field(default_factory=list)
    spectrum: Spectrum | None = None
    rows: list[RowResult] = field(default_factory=list, repr=False)
    out: Path | None = None
    """Where the adapter was written; None unless `erase` passed."""
    report: Path | None = None
    evidence: Evidence | None = field(default=None, repr=False, compare=False)
    about: About | None = field(default=None, compare=False)
    format_version: int = FORMAT_VERSION
    """In format 1, a verdict without the score `relearned` was called erased too."""

    @property
    def passed(self) -> bool:
        return self.verdict.passed

    @property
    def certificate(self) -> Path | None:
        return (
            self.report.with_name(CERTIFICATE)
            if self.report and self.passed and self.about
            else None
        )

    def __bool__(self) -> bool:
        return self.passed

    def to_json(self) -> dict[str, Any]:
        stored = asdict(replace(self, evidence=None))
        dropped = ("out", "report", "evidence", *(() if self.about else ("about",)))
        kept = {key: value for key, value in stored.items() if key not in dropped}
        return {"format_version": self.format_version, **kept}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Result:
        return cls(
            Verdict.from_json(stored["verdict"]),
            _recipe(stored["recipe"]),
            [Trial.from_json(trial) for trial in stored["trials"]],
            stored["spectrum"] and Spectrum.from_json(stored["spectrum"]),
            [RowResult(**row | {"answers": tuple(row["answers"])}) for row in stored["rows"]],
            about=About(**stored["about"]) if "about" in stored else None,
            format_version=stored["format_version"],
        )


@dataclass(frozen=True)
class Comparison:
    results: dict[str, Result]
    """By method."""
    seconds: dict[str, float]
    """Each method's search and verdict, without the measurements that all share."""
    table: Path | None = None


@dataclass(frozen=True)
class Audit:
    edited: dict[str, Scores]
    """By attack."""
    reference: dict[str, Scores] | None = None
    """The same attacks on an adapter that never knew the forget rows."""


def _recipe(steps: list[dict[str, Any]]) -> Recipe:
    return tuple(Step(**step) for step in steps)
