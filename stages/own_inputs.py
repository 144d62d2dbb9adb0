"""Hash a user's inputs. They may be optional or on the hub, which DVC's `deps` cannot express."""

import hashlib
from dataclasses import asdict
from typing import Any

from carve.adapter.folder import open_adapter
from carve.errors import Refused
from carve.inputs import local_paths
from carve.output import check_apart, report_beside
from carve.probes.sets import ProbeSets
from carve.report.folder import check_report_folder
from stages.promote import check_promotable
from stages.settings import run, write_json
from stages.study import Study


def main() -> None:
    study = Study.from_command_line()
    adapter = open_adapter(study.adapter)
    base = study.options.base or adapter.config.get("base_model_name_or_path") or None
    protected = local_paths(adapter.path, base, *study.sources.values())
    for folder in (study.out, report_beside(study.out)):
        check_apart("out", folder, [*protected, study.work])
    check_promotable(study.out)
    check_report_folder(report_beside(study.out))
    probes: Any
    try:
        sets = ProbeSets.read(study.sources, study.options.columns)
        labels = repr([row.label for rows in sets.rows.values() for row in rows])
        probes = sets.hashes() | {"labels": hashlib.sha256(labels.encode()).hexdigest()}
    except Refused as refusal:
        probes = str(refusal)
    found = {"adapter": adapter.hashes(), "probes": probes, "options": asdict(study.options)}
    # A local base model is too large to hash on every run.
    files = (file for folder in local_paths(base) for file in sorted(folder.iterdir()))
    found["base"] = {file.name: (file.stat().st_size, file.stat().st_mtime) for file in files}
    write_json(study.work / "inputs.json", found)


if __name__ == "__main__":
    run(main)
