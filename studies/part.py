"""Run one part of studies/params.yaml: the root's pipeline, in a copy that shares its cache."""

import json
import os
import shutil
import subprocess
import sys
from typing import Any

from dvc.utils.serialize import dump_json, dump_yaml, load_json, load_yaml

from flows.processes import prepend_path
from flows.project import CHECKOUT
from flows.workspace import create_workspace, remove

Params = dict[str, Any]
MANUAL = "../../../../docs/"
"""Where the links on a part's page of results lead."""


def params_of(part: Params, root: Params) -> Params:
    # Through JSON, so that a change to one YAML alias does not reach the others.
    params = _merged(json.loads(json.dumps(root)), part["params"])
    cases = params["cases"] = {name: params["cases"][name] for name in part["cases"]}
    studies = {case["study"] for case in cases.values()}
    edits = {f"{case}/{method}" for case in cases for method in ("auto", *part["methods"])}
    # TOFU's metrics compare with the reference.
    compared = {edit for edit in edits if f"{edit.partition('/')[0]}/reference" in edits}
    wanted = {"studies": studies, "merged": studies, "joint": studies, "tofu_scored": compared}
    wanted |= {"ablated": set(cases), "promoted": set(), "own": set()}
    for key, names in (wanted | dict.fromkeys(("baselines", "relearned", "judged"), edits)).items():
        left = [name for name in params[key] if name in names]
        params[key] = {n: params[key][n] for n in left} if isinstance(params[key], dict) else left
    return params | {"manual": MANUAL}


def _merged(old: Any, new: Any) -> Any:
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    return old | {key: _merged(old.get(key), value) for key, value in new.items()}


def main(name: str) -> None:
    part = load_yaml(CHECKOUT / "studies/params.yaml")["parts"][name]
    root = create_workspace(CHECKOUT, f"part-{name}").root
    dump_yaml(root / "params.yaml", params_of(part, load_yaml(root / "params.yaml")))
    for path in ("reports", "studies/dvc.yaml"):
        remove(root / path)
    env = os.environ | {"PYTHONPATH": prepend_path("PYTHONPATH", root / "src")}
    subprocess.run([sys.executable, "-m", "dvc", "repro", "results"], cwd=root, env=env, check=True)
    kept = CHECKOUT / "studies/parts" / name
    shutil.copytree(root / "reports", kept / "reports")
    tables = sorted(kept.glob("reports/cases/*/metrics.json"))
    (metrics := CHECKOUT / "studies/metrics").mkdir(exist_ok=True)
    dump_json(metrics / f"{name}.json", {t.parent.name: load_json(t) for t in tables}, indent=1)
    (kept / "docs").mkdir()
    shutil.copy(root / "docs/results.md", kept / "docs")


if __name__ == "__main__":
    main(sys.argv[1])
