"""Remove one capability from a LoRA adapter, and prove it on held-out probes or refuse."""

from carve.errors import BadInput, CarveError, Refused
from carve.gate.result import RowResult, Score, Verdict
from carve.results import Audit, Comparison, Result, Spectrum
from carve.verbs.audit import audit
from carve.verbs.compare import compare
from carve.verbs.erase import erase
from carve.verbs.inspect import inspect
from carve.verbs.verify import verify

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
