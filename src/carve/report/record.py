"""carve.json: what was done to an adapter and what was proved, tied to its files by hashes."""

import hashlib
import hmac
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from carve.adapter.folder import RECORD, AdapterFolder
from carve.data.sets import NAMES
from carve.errors import BadInput, Refused, first_line
from carve.results import FORMAT_VERSION


@dataclass(frozen=True)
class Record:
    input: dict[str, str]
    output: dict[str, str]
    probes: dict[str, str]
    base_model: str
    dtype: str
    seed: int
    raw_prompts: bool
    method: list[dict[str, Any]]
    thresholds: dict[str, float]
    verdict: dict[str, Any]
    versions: dict[str, str]
    format_version: int = field(default=FORMAT_VERSION)

    @classmethod
    def read(cls, folder: Path) -> Record | None:
        path = folder / RECORD
        if not path.exists():
            return None
        try:
            stored = json.loads(path.read_text(encoding="utf-8-sig"))
            if stored["format_version"] <= FORMAT_VERSION:
                record = cls(**stored)
                _ = record.claim, record.refitted, record.durable
                _ = {*record.input.items(), *record.output.items(), *record.probes.items()}
                return record
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise BadInput(f"{path} is damaged: {first_line(error)}") from error
        raise BadInput(f"{path} is of format {stored['format_version']}. Upgrade CARVE to read it.")

    @property
    def claim(self) -> str:
        return self.verdict["claim"]

    @property
    def refitted(self) -> bool:
        return self.verdict["refitted"]

    @property
    def durable(self) -> bool:
        return "relearned" in self.verdict["overall"]

    @property
    def safe_options(self) -> dict[str, Any]:
        """Those that spare no check. Whoever made the adapter can write anything here."""
        return {"claim": "facts"} if self.claim == "facts" else {}

    def is_of(self, hashes: dict[str, str], original: AdapterFolder) -> bool:
        """Whether it was made with these probes."""
        ours = keyed(hashes, original) if self.format_version > 1 else hashes
        return all(self.probes.get(name) == ours.get(name) for name in NAMES)

    def write(self, folder: Path) -> None:
        text = json.dumps(asdict(self), indent=2, ensure_ascii=False, allow_nan=False)
        (folder / RECORD).write_text(text + "\n", encoding="utf-8")

    def require_unchanged(self, edited: AdapterFolder, original: AdapterFolder) -> None:
        found = edited.hashes()
        if changed := sorted({name for name, _ in found.items() ^ self.output.items()}):
            raise Refused(
                f"The adapter changed after its verdict: {RECORD} does not match "
                f"{', '.join(changed)}. Erase again, or delete {RECORD} to check it as it is now."
            )
        # Comparing an output with itself is left to the scores, which show that nothing went.
        if original.loaded_base is None and original.hashes() not in (self.input, self.output):
            raise Refused(f"{RECORD} says that this adapter was made from another --original.")


def keyed(hashes: dict[str, str], original: AdapterFolder) -> dict[str, str]:
    """A bare hash of a few rows would confirm a guess. Only who has the input can make these."""
    tensors = original.tensors().values()
    key = b"".join(sorted(hashlib.sha256(t.float().numpy().tobytes()).digest() for t in tensors))
    return {
        name: hmac.digest(key, value.encode(), "sha256").hex() for name, value in hashes.items()
    }
