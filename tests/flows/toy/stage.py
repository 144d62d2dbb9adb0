"""Every stage of the toy pipeline. A folder outside the checkout records and steers them."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import yaml

CONTROL = Path(os.environ["TOY_CONTROL"])
PARAMS = yaml.safe_load(Path("params.yaml").read_text())
SCORE = 0.93


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def data():
    if (CONTROL / "offline").exists():
        (CONTROL / "offline").unlink()
        raise ConnectionError("the mirror is down")
    write("data/rows.txt", f"rows of seed {PARAMS['seed']}")


def train():
    if (CONTROL / "hang").exists():
        child = subprocess.Popen(["sleep", "600"], start_new_session=True)
        print("training for ever")
        write(CONTROL / "pids", f"{os.getppid()} {os.getpid()} {child.pid}")
        time.sleep(600)
    steps = PARAMS["profiles"][PARAMS["profile"]]["steps"]
    write("models/toy/adapter/weights", f"{steps} steps on {Path('data/rows.txt').read_text()}")


def gate():
    passed = PARAMS["gate"]["min_fe"] <= SCORE
    write("models/toy/verdict", "passed" if passed else "refused")


def report():
    verdict = Path("models/toy/verdict").read_text()
    metrics = {"fe": SCORE, "min_fe": PARAMS["gate"]["min_fe"], "verdict": verdict}
    write("reports/syn2cap/metrics.json", json.dumps(metrics))
    write("reports/syn2cap/summary.md", f"# {verdict}")
    write("reports/syn2cap/fe_rf.csv", f"method,FE\ncarve,{SCORE}\n")


def promote():
    if Path("models/toy/verdict").read_text() == "refused":
        print(f"Refused: FE is {SCORE}, below {PARAMS['gate']['min_fe']}.", file=sys.stderr)
        sys.exit(3)
    write("models/toy/erased/weights", Path("models/toy/adapter/weights").read_text())


def own_cut(name):
    write(f"models/own/{name}/answers", Path(PARAMS["own"][name]["forget"]).read_text() + " seen")


def own_promote(name):
    write(Path(PARAMS["own"][name]["out"]) / "weights", "erased")
    write(f"reports/own/{name}/summary.md", "# passed")
    write(f"reports/own/{name}/metrics.json", '{"verdict": "passed"}')


with (CONTROL / "journal").open("a") as journal:
    print(sys.argv[1], file=journal)
globals()[sys.argv[1]](*sys.argv[2:])
