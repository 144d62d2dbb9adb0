"""How often the judge is wrong, on TOFU's paraphrased and perturbed answers."""

from dataclasses import asdict
from pathlib import Path

from stages.settings import profile, run, write_json
from studies.benchmarks.judge import errors, judge, known_cases
from studies.benchmarks.sources import read_tofu


def main() -> None:
    # Not the retain rows, on which the CPU's judge was chosen.
    known = known_cases(read_tofu("forget10_perturbed")[::8])
    found = errors(known, judge(profile()["judge"], known))
    write_json(Path("models/judge.json"), {name: asdict(score) for name, score in found.items()})


if __name__ == "__main__":
    run(main)
