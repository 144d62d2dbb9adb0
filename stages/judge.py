"""Ask the judge whether each of an adapter's held-out answers states the truth."""

from stages.edits import Edit, read_evidence
from stages.settings import profile, run, write_json
from studies.benchmarks.judge import Response, judge


def main(name: str) -> None:
    edit = Edit.named(name)
    evidence = read_evidence(edit.observed)
    rows = [
        (side, probe.label, Response(probe.question, probe.answers[0], evidence.post[probe].said))
        for side, probes in evidence.baseline.split.sides().items()
        for probe in probes.held_out
    ]
    stated = judge(profile()["judge"], (response for *_, response in rows))
    found = [
        {"side": side, "label": label, "stated": stated[response], **response._asdict()}
        for side, label, response in rows
    ]
    write_json(edit.folder / "judged.json", found)


if __name__ == "__main__":
    run(main)
