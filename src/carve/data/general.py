"""Bundled questions of common knowledge, which show whether an edit harmed the model at large."""

import csv
from functools import cache
from importlib.resources import files
from typing import Literal

from carve.data.row import Probe


@cache
def general_probes(purpose: Literal["fit", "selection", "verdict"]) -> tuple[Probe, ...]:
    """No question serves two purposes."""
    lines = (files("carve.data") / "general.tsv").read_text(encoding="utf-8").splitlines()
    return tuple(
        Probe(row["question"], (row["answer"],), origin="a bundled general question")
        for row in csv.DictReader(lines, delimiter="\t")
        if row["purpose"] == purpose
    )
