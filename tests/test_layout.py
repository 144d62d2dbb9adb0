"""Data flows one way, and each option is declared once."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

from made_up import evidence, people
from typer.main import get_command

from carve.cli import app
from carve.options import options_of
from flows.form import NOT_IN_FORM, OwnAdapter

PACKAGE = Path(__file__).parent.parent / "src/carve"


def imports(part):
    """Also those inside functions, which would hide a circle."""
    files = part.rglob("*.py") if part.is_dir() else [part]
    nodes = (node for file in files for node in ast.walk(ast.parse(file.read_text("utf-8"))))
    names = (node.module.split(".") for node in nodes if isinstance(node, ast.ImportFrom))
    return {name[1] for name in names if name[0] == "carve" and name[1:]} - {part.stem}


def test_imports_have_no_circle():
    parts = [path for path in PACKAGE.iterdir() if path.is_dir() or path.suffix == ".py"]
    graph = {part.stem: imports(part) for part in parts}
    order = list(TopologicalSorter(graph).static_order())
    assert order.index("gate") < order.index("observe") < order.index("api")
    assert graph["gate"] == {"data", "errors"}


def test_stored_evidence_is_judged_without_torch(tmp_path):
    (tmp_path / "evidence.json").write_bytes(evidence(people()).to_json())
    script = (
        "import sys; from carve.gate.evidence import Evidence; "
        "from carve.gate.verdict import judge; "
        "print(judge(Evidence.read('evidence.json'))[0].status, 'torch' in sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert printed.split() == ["hidden", "False"]


def test_the_command_and_the_form_offer_the_declared_options():
    declared = options_of("erase").keys() | {"adapter", "forget", "retain", "out"}
    flags = {parameter.name for parameter in get_command(app).commands["erase"].params}
    assert flags == declared | {"json_output"}
    assert OwnAdapter.model_fields.keys() == declared - set(NOT_IN_FORM) | {"name"}
