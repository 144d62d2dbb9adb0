"""All the probe files of one run, checked against each other."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Any

from carve.data.columns import Columns
from carve.data.read import Source, read_probes
from carve.data.row import Probe, fingerprint
from carve.data.split import MIN_ROWS, Coverage, Side, Split, split_side
from carve.errors import BadInput, Refused

SIDES = ("forget", "retain")
PARTS = ("", "_selection", "_holdout")
NAMES = tuple(side + part for side in SIDES for part in PARTS)
EARLIER = "still_forgotten"


@dataclass(frozen=True)
class ProbeSets:
    rows: dict[str, list[Probe]]
    """By a name in NAMES; only those that were given."""
    earlier: list[Probe] = field(default_factory=list)
    training_file: Coverage | None = None
    spare: list[Probe] = field(default_factory=list)

    @classmethod
    def read(cls, sources: Mapping[str, Source | None], columns: Columns) -> ProbeSets:
        given = {name: source for name, source in sources.items() if source is not None}
        earlier = _read_earlier(given.pop(EARLIER), columns) if EARLIER in given else []
        rows = {name: read_probes(source, name, columns) for name, source in given.items()}
        return cls(rows, earlier)

    def claim(self, asked: str) -> str:
        """Too few rows to hold a quarter out can only be checked one by one."""
        if asked != "auto":
            return asked
        few = len(self.rows["forget"]) < 4 * MIN_ROWS and "forget_holdout" not in self.rows
        return "facts" if few else "all"

    def hashes(self) -> dict[str, str]:
        found = {name: fingerprint(self.rows[name]) for name in NAMES if name in self.rows}
        return found | ({EARLIER: fingerprint(self.earlier)} if self.earlier else {})

    def split(self, claim: str, seed: int) -> Split:
        if claim != "facts":
            self._check_groups()
        forget = self._side("forget", seed, claim == "facts")
        reworded = self._holdout_rewords_retain()
        # Where the verdict asks listed facts again, so does the search, and each of them is fitted.
        retain = self._side("retain", seed, claim == "facts" and reworded)
        if not self.training_file:
            forget = forget.with_earlier_turns(retain)
        return Split(
            forget, retain, self.earlier, reworded, claim == "facts", self.training_file, self.spare
        )

    def as_given(self, claim: str) -> Split:
        """For an edit that is made already: only the rows of holdout files are held out."""
        split = self.split(claim, 0)
        forget, retain = (
            Side(side.listed, [], [], side.held_out if f"{name}_holdout" in self.rows else [])
            for name, side in split.sides().items()
        )
        return replace(split, forget=forget, retain=retain)

    def require_new(self, unseen: Sequence[Probe]) -> None:
        if unseen and not unseen[0].answers:
            raise BadInput("The unseen rows need answers, since their likelihood is compared.")
        for rows in self.rows.values():
            for known, row in _shared(rows, unseen):
                raise BadInput(f"{row.origin} is not unseen: it also stands at {known.origin}.")

    def _side(self, side: str, seed: int, by_wording: bool) -> Side:
        selection, held_out = (self.rows.get(side + part) for part in PARTS[1:])
        return split_side(self.rows[side], selection, held_out, seed, by_wording)

    def _holdout_rewords_retain(self) -> bool:
        listed = {row.group for row in self.rows["retain"] if row.group}
        held_out = self.rows.get("retain_holdout", [])
        return bool(held_out) and all(row.group in listed for row in held_out)

    def check_overlaps(self) -> None:
        if {row.key for row in self.rows["forget"]} == {row.key for row in self.rows["retain"]}:
            raise Refused(
                "The forget rows and the retain rows are the same questions, so no edit can remove "
                "the one and keep the other. Pass two different sets."
            )
        for first, second in combinations(self.rows, 2):
            if shared := _shared(self.rows[first], self.rows[second]):
                same_side = first.partition("_")[0] == second.partition("_")[0]
                cause = (
                    "Rows that check an edit must be new to it"
                    if same_side
                    else "A question cannot be both forgotten and kept"
                )
                places = "; ".join(f"{a.origin} and {b.origin}" for a, b in shared[:3])
                raise BadInput(
                    f"{len(shared)} of the {first} questions also stand among the {second} rows "
                    f"({places}). {cause}; remove them from one file."
                )
        for name, rows in self.rows.items():
            for known, row in _shared(rows, self.earlier):
                raise BadInput(
                    f"{row.origin} is said to be forgotten already, but it also stands among the "
                    f"{name} rows, at {known.origin}. Remove it from one file."
                )

    def _check_groups(self) -> None:
        seen = {row.group for part in PARTS[:2] for row in self.rows.get("forget" + part, [])}
        for row in self.rows.get("forget_holdout", []):
            if row.group and row.group in seen:
                raise BadInput(
                    f"{row.origin} is in the same group as a listed forget row, so it asks a fact "
                    "that the edit sees. Use --claim facts, or hold out whole groups."
                )


def _read_earlier(source: Source, columns: Columns) -> list[Probe]:
    """Each earlier removal may bring a file of its own."""
    sources: list[Any] = [source]
    if isinstance(source, list | tuple) and all(isinstance(s, str | os.PathLike) for s in source):
        sources = list(source)
    rows = [row for each in sources for row in read_probes(each, EARLIER, columns)]
    for row in rows:
        if not row.answers:
            raise BadInput(f"{row.origin}: --still-forgotten rows need the answers that went.")
    return list(dict.fromkeys(asked for row in rows for asked in row.wordings()))


def _shared(first: Sequence[Probe], second: Sequence[Probe]) -> list[tuple[Probe, Probe]]:
    known = {asked.key: row for row in first for asked in row.wordings()}
    return [(known[a.key], row) for row in second for a in row.wordings() if a.key in known]
