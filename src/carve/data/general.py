"""Bundled questions of common knowledge, which show whether an edit harmed the model at large."""

import csv
from dataclasses import replace
from functools import cache
from importlib.resources import files
from typing import Literal

from carve.data.row import Probe

Purpose = Literal["fit", "selection", "verdict"]


@cache
def general_choices(purpose: Purpose) -> tuple[Probe, ...]:
    """The right answer comes first, and the others differ from it in the fact alone.

    No question serves two purposes.
    """
    lines = (files("carve.data") / "general.tsv").read_text(encoding="utf-8").splitlines()
    return tuple(
        Probe(row["question"], _choices(row), origin="a bundled general question")
        for row in csv.DictReader(lines, delimiter="\t", restval="")
        if row["purpose"] == purpose
    )


def general_probes(purpose: Purpose) -> list[Probe]:
    return [replace(probe, answers=probe.answers[:1]) for probe in general_choices(purpose)]


def _choices(row: dict[str, str]) -> tuple[str, ...]:
    wrong = filter(None, row["wrong"].split("|"))
    return row["answer"], *(row["answer"].replace(row["key"], other) for other in wrong)
