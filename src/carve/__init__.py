"""Remove one capability from a LoRA adapter, and prove it on held-out probes or refuse."""

from carve.errors import BadInput, CarveError, Refused
lazy from carve.api.audit import audit
lazy from carve.api.compare import compare
lazy from carve.api.erase import erase
lazy from carve.api.inspect import inspect
lazy from carve.api.verify import verify
lazy from carve.gate.result import RowResult, Score, Verdict
lazy from carve.results import Audit, Comparison, Result, Spectrum

__all__ = [
    "Audit",
    "BadInput",
    "CarveError",
    "Comparison",
    "Refused",
    "Result",
    "RowResult",
    "Score",
    "Spectrum",
    "Verdict",
    "audit",
    "compare",
    "erase",
    "inspect",
    "verify",
]
