"""The paper's cuts on the raw linear merge, on `cat` and on the restored merge."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from carve.gate.baseline import Baseline
from carve.gate.result import Scores
from carve.job import Job
from carve.methods import apply_recipe
from carve.progress import log
from carve.report.score_tables import write_scores
from carve.report.study_figures import bars
from stages.curriculum import SYN2CAP, Curriculum
from stages.listed_edits import read_recipe
from stages.settings import params, run
from stages.study import Study
from stages.training import Pupil


def main() -> None:
    study, settings = Study.syn2cap(), params()["ablation"]
    merges = {"restored": _ablate(study, settings["cuts"] | settings["baselines"])}
    for combination in ("linear", "cat"):
        with TemporaryDirectory() as folder:
            Pupil.merged(Curriculum.named(SYN2CAP), combination).save(Path(folder))
            merges[combination] = _ablate(replace(study, adapter=folder), settings["cuts"])
    scores = {
        name: {merge: found[name] for merge, found in merges.items() if name in found}
        for name in merges["restored"]
    }
    table = write_scores(scores, study.reports / "ablation/scores.csv")
    columns = [(merge, score) for merge in merges for score in ("FE", "RF")]
    (study.reports / "ablation/bars.png").write_bytes(bars(table, columns))


def _ablate(study: Study, recipes: Mapping[str, Any]) -> dict[str, Scores]:
    job, found = Job(study.inputs()), {}
    split = job.inputs.split
    bench = job.workbench(split.forget.fit, split.retain.fit)
    # A raw merge may know too little for a verdict, and is scored all the same.
    job.baseline = Baseline.measure(split.only_held_out(), job.runner, job.base, job.encoder)
    for name, steps in recipes.items():
        log.info("%s", name)
        job.adapter.load(apply_recipe(bench, read_recipe(steps)))
        found[name] = job.gate.held_out_scores(job.runner)
    return found


if __name__ == "__main__":
    run(main)
