"""Remove one capability from a LoRA adapter, and prove it on held-out probes or refuse."""

from carve.api import erase, inspect, verify
from carve.errors import BadInput, CarveError, Refused
from carve.gate.result import RowResult, Score, Verdict
from carve.results import Result, Spectrum

__all__ = [
    "BadInput",
    "CarveError",
    "Refused",
    "Result",
    "RowResult",
    "Score",
    "Spectrum",
    "Verdict",
    "erase",
    "inspect",
    "verify",
]
