"""Hash a user's inputs. They may be optional or on the hub, which DVC's `deps` cannot express."""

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
    protected = local_paths(adapter.path, study.options.base, *study.sources.values())
    for folder in (study.out, report_beside(study.out)):
        check_apart("out", folder, [*protected, study.work])
    check_promotable(study.out)
    check_report_folder(report_beside(study.out))
    probes: Any
    try:
        probes = ProbeSets.read(study.sources, study.options.columns).hashes()
    except Refused as refusal:
        probes = str(refusal)
    found = {"adapter": adapter.hashes(), "probes": probes, "options": asdict(study.options)}
    write_json(study.work / "inputs.json", found)


if __name__ == "__main__":
    run(main)
