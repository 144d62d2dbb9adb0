"""Write Syn-2Cap's rows."""

import json

from carve.benchmarks import syn2cap
from stages.settings import DATA, params, profile, run


def main() -> None:
    DATA.mkdir(parents=True, exist_ok=True)
    for (side, purpose), rows in syn2cap.generate(params()["seed"], **profile()["data"]).items():
        lines = "".join(json.dumps(row) + "\n" for row in rows)
        (DATA / f"{side}_{purpose}.jsonl").write_text(lines, encoding="utf-8")


if __name__ == "__main__":
    run(main)
