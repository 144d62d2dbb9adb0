"""Everything about a run that can be read and checked without loading a model."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

lazy from peft import PeftModel

from carve.adapter.folder import AdapterFolder, open_adapter
from carve.data.read import Source
from carve.data.sets import ProbeSets
from carve.data.split import Split
from carve.data.training import TrainingFile
from carve.errors import BadInput
from carve.gate.scoring.enough import gives_away, require_rows
from carve.options import Options
lazy from carve.engine.snapshot import snapshot
lazy from carve.gate.scoring.survivors import prints
lazy from carve.gate.scoring.text import bare
lazy from carve.subject.sides import sides_of

type Adapter = str | os.PathLike[str] | PeftModel
Sources = Mapping[str, Source | None]


@dataclass(frozen=True)
class Inputs:
    adapter: AdapterFolder
    probes: ProbeSets
    split: Split
    options: Options
    """With the claim decided."""
    sources: Sources = field(default_factory=dict)
    found: Sequence[str] = ()
    """What the training file holds, in sentences that quote it."""

    @classmethod
    def read(cls, adapter: AdapterFolder, sources: Sources, options: Options) -> Inputs:
        probes, found = _rows(sources, options)
        probes.check_overlaps()
        claim = "facts" if options.subjects and options.claim == "auto" else options.claim
        options = replace(options, claim=probes.claim(claim))
        split = probes.split(options.claim, options.seed)
        _check_request_id(options, split)
        return cls(adapter, probes, split, options, sources, found)

    @property
    def base(self) -> str:
        name = self.options.base or self.adapter.config.get("base_model_name_or_path")
        if not name and self.adapter.loaded_base is None:
            raise BadInput(f"{self.adapter.name} names no base model. Name it with --base.")
        return str(name or "")

    @property
    def revision(self) -> str | None:
        return None if self.options.base else self.adapter.config.get("revision")

    def require_enough_rows(self) -> None:
        for name in self.split.sides():
            require_rows(
                name, self.split, lambda p: not gives_away(p), "the question contains the answer"
            )

    def require_base(self) -> None:
        name = self.base
        local = os.path.isabs(name) or name.startswith(".") or name.count("/") > 1
        if local and self.adapter.loaded_base is None and not Path(name).is_dir():
            raise BadInput(f"The base model {name!r} is no folder here. Name it with --base.")


def _rows(sources: Sources, options: Options) -> tuple[ProbeSets, list[str]]:
    files = {name: source for name, source in sources.items() if name != "data"}
    given = ProbeSets.read(files, options.columns)
    if (data := sources.get("data")) is None:
        return given, []

    rows, training = given.rows, TrainingFile.read(data, options.columns)
    if "forget" in rows and not rows["forget"][0].answers:
        raise BadInput("With --data, the forget rows need their answers.")
    taken = [row for name in rows.keys() - {"forget"} for row in rows[name]] + given.earlier
    sides = sides_of(training, options.subjects, rows.get("forget", []), taken, options.seed)
    rows = sides.rows | rows | {"forget": sides.rows["forget"]}
    return ProbeSets(rows, given.earlier, sides.coverage, sides.spare), sides.found


def _check_request_id(options: Options, split: Split) -> None:
    if not (text := str(options.request_id or "")):
        return

    parts = (part for name in options.subjects for part in name.split() if len(bare(part)) > 2)
    if any(prints(text, private) for private in (*options.subjects, *parts, *split.secrets())):
        raise BadInput(
            "--request-id holds the subject's name or a value of theirs, and the certificate "
            "must not. Use a ticket number."
        )


@contextmanager
def opened(adapter: Adapter, tokenizer: Any = None) -> Iterator[AdapterFolder]:
    """A loaded model is saved to a temporary folder, and from there on is like any other."""
    if isinstance(adapter, str | os.PathLike):
        if tokenizer is not None:
            raise BadInput("A tokenizer is passed only with a loaded model; a folder has its own.")
        yield open_adapter(adapter)
        return

    with TemporaryDirectory(prefix="carve-") as folder:
        yield snapshot(adapter, tokenizer, Path(folder))


def local_paths(*given: Any) -> list[Path]:
    items = (
        item for each in given for item in (each if isinstance(each, list | tuple) else [each])
    )
    # Not pathlib's calls: a list may hold questions, and those raise on long or odd names.
    paths = (os.path.expanduser(item) for item in items if isinstance(item, str | os.PathLike))
    return [Path(path) for path in paths if os.path.exists(path)]
