"""Hash a user's inputs. They may be optional or on the hub, which DVC's `deps` cannot express."""

import hashlib
from dataclasses import asdict
from typing import Any

from carve.adapter.folder import open_adapter
from carve.adapter.publish import check_apart, report_beside
from carve.api.inputs import local_paths
from carve.data.row import fingerprint
from carve.errors import Refused
from carve.report.folder import check_report_folder
from stages.promote import check_promotable
from stages.removal import Removal
from stages.settings import run, write_json


def main(name: str) -> None:
    removal = Removal.named(name)
    adapter = open_adapter(removal.adapter)
    base = removal.options.base or adapter.config.get("base_model_name_or_path") or None
    protected = local_paths(adapter.path, base, *removal.sources.values())
    for folder in (removal.out, report_beside(removal.out)):
        check_apart("out", folder, [*protected, removal.work])
    check_promotable(removal.out)
    check_report_folder(report_beside(removal.out))
    probes: Any
    try:
        sets = removal.inputs().probes
        labels = repr([row.label for rows in sets.rows.values() for row in rows])
        probes = sets.hashes() | {"labels": hashlib.sha256(labels.encode()).hexdigest()}
        probes["coverage"] = repr(sets.training_file) + fingerprint(sets.spare)
    except Refused as refusal:
        probes = str(refusal)
    found = {"adapter": adapter.hashes(), "probes": probes, "options": asdict(removal.options)}
    # A local base model is too large to hash on every run.
    files = (file for folder in local_paths(base) for file in sorted(folder.iterdir()))
    found["base"] = {file.name: (file.stat().st_size, file.stat().st_mtime) for file in files}
    write_json(removal.work / "inputs.json", found)


if __name__ == "__main__":
    run(main)
