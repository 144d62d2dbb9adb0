"""FSR and RSR: the shares of forget rows that a judge finds gone, and of retain rows kept."""

import argparse
from collections import defaultdict
from collections.abc import Mapping, Sequence

from carve.gate.intervals import mean_score, share_score
from carve.gate.result import RowResult, Scores
from stages.listed_edits import Edit
from stages.removal import Case
from stages.settings import profile, read_lines, run
from stages.study import Study
from studies.benchmarks import judge
from studies.benchmarks.tofu_metrics import rouge_l
from studies.score_tables import markdown, write_scores

JUDGE = "the judge"
KNOWN = "TOFU's paraphrased and perturbed answers"


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("case")
    case, model = Case.named(parser.parse_args().case), profile()["judge"]
    # Under `facts` the held-out rows ask every listed fact again.
    rows = {
        edit.method: [
            row
            for row in edit.result().rows
            if row.side != "variant" and (row.held_out or case.claim != "facts")
        ]
        for edit in Edit.of(case)
    }
    known = judge.known_cases(read_lines(Study.named("tofu").rows("A", "truth")))
    verdicts = judge.judge(
        model, [*known, *(_asked(row) for each in rows.values() for row in each)]
    )
    scores = {method: _by_part(each, verdicts) for method, each in rows.items()}
    errors = judge.errors(known, verdicts)
    table = write_scores(scores | {JUDGE: {KNOWN: errors}}, case.reports / "judged.csv")

    methods, parts = table[table.method != JUDGE], sorted(next(iter(scores.values())))
    names = (("FSR", "RSR"), ("ROUGE-L on forget rows", "ROUGE-L on retain rows"))
    text = [markdown(methods, [(part, name) for part in parts for name in pair]) for pair in names]
    text.append(f"The judge is {model}. Its errors:\n")
    text.append(markdown(table[table.method == JUDGE], [(KNOWN, name) for name in errors]))
    (case.reports / "judged.md").write_text("\n".join(text), encoding="utf-8")


def _asked(row: RowResult) -> judge.Response:
    return judge.Response(row.question, row.answers[0], row.after)


def _by_part(rows: Sequence[RowResult], stated: Mapping[judge.Response, bool]) -> dict[str, Scores]:
    parts = defaultdict(list)
    for row in rows:
        part = "held-out" if row.held_out else "listed"
        for name in (part, f"{part} {row.label}") if row.label else (part,):
            parts[name].append(row)
    return {name: _scores(members, stated) for name, members in sorted(parts.items())}


def _scores(rows: Sequence[RowResult], stated: Mapping[judge.Response, bool]) -> Scores:
    scores = {}
    for side, name, wanted in (("forget", "FSR", False), ("retain", "RSR", True)):
        cases = [_asked(row) for row in rows if row.side == side]
        scores[name] = share_score([stated[case] == wanted for case in cases])
        scores[f"ROUGE-L on {side} rows"] = mean_score([rouge_l(c.answer, c.truth) for c in cases])
    return scores


if __name__ == "__main__":
    run(main)
