"""Delete the adapter: both sides go."""

from carve.adapter.factors import Factors
from carve.methods.workbench import Workbench


def delete(bench: Workbench, factors: Factors) -> Factors:
    bench.adapter.load(factors)
    for site in bench.adapter.sites:
        site.clear()
    return bench.adapter.read()
