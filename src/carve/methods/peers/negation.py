"""Task negation: subtract the whole update from the base model (Ilharco et al. 2023)."""

from carve.adapter.factors import Factors
from carve.methods.workbench import Workbench


def negation(bench: Workbench, factors: Factors, scale: float = 1) -> Factors:
    bench.adapter.load(factors)
    for site in bench.adapter.sites:
        site.set_b(-scale * site.b)
    return bench.adapter.read()
