"""Remove one capability from a LoRA adapter, and prove it on held-out probes or refuse."""

from carve.api.audit import audit
from carve.api.compare import compare
from carve.api.erase import erase
from carve.api.inspect import inspect
from carve.api.verify import verify
from carve.errors import BadInput, CarveError, Refused
from carve.gate.result import RowResult, Score, Verdict
from carve.results import Audit, Comparison, Result, Spectrum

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
