import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from worlds import ROWS, altered, write_rows

from carve import cli

ROOT = Path(__file__).parent.parent


@pytest.fixture
def carve(monkeypatch, capsys):
    def run(*words):
        monkeypatch.setattr(sys, "argv", ["carve", *map(str, words)])
        monkeypatch.setattr(cli, "show_steps", lambda: None)
        monkeypatch.setattr(cli.signal, "signal", lambda *_: None)
        with pytest.raises(SystemExit) as stopped:
            cli.main()
        return stopped.value.code, *capsys.readouterr()

    return run


def test_verify_is_a_ci_check(carve, world, hidden):
    flags = ("--original", world.adapter, *world.flags(), "--json")
    code, out, _ = carve("verify", hidden.out, *flags)
    assert (code, json.loads(out)["status"], json.loads(out)["held_out"]["FE"]["value"]) == (
        0,
        "hidden",
        1,
    )
    code, out, _ = carve("verify", world.adapter, *flags)
    assert (code, json.loads(out)["passed"]) == (3, False)
    code, out, err = carve("verify", hidden.out, *flags, "--min-rf", "95")
    assert (code, json.loads(out)["status"]) == (2, "error") and "--min-rf is 95" in err


def test_inspect_prints_a_row_for_each_layer(carve, world):
    files = ("--forget", world.files["forget"], "--retain", world.files["retain"])
    code, out, _ = carve("inspect", world.adapter, *files)
    assert code == 0 and out.startswith("Separable") and "down_proj" in out
    assert [
        line.split()[0] for line in out.splitlines() if line.endswith(") ") or ")  " in line
    ] == ["0", "1"]


def test_errors_that_need_no_model_never_import_torch(world, tmp_path):
    few = write_rows(tmp_path / "few.jsonl", ROWS["A", "test"][:3])
    other = write_rows(tmp_path / "other.jsonl", ROWS["B", "test"][:3])
    elsewhere = altered(world.adapter, tmp_path / "moved", base_model_name_or_path="/gone/model")
    cases = [
        (2, world.adapter, "--forget", tmp_path / "missing.csv"),
        (2, world.adapter, "--retain-holdout", few),
        (2, world.adapter, "--claim", "everything"),
        (2, elsewhere),
        (3, world.adapter, "--retain-holdout", other),
    ]
    for code, adapter, *words in cases:
        command = [
            sys.executable,
            "-X",
            "importtime",
            "-m",
            "carve",
            "erase",
            adapter,
            *world.flags(),
        ]
        done = subprocess.run(
            [*command, *words, "--out", tmp_path / "out"], capture_output=True, text=True
        )
        assert done.returncode == code
        assert " torch\n" not in done.stderr and "Traceback" not in done.stderr


def test_the_core_imports_in_a_bare_gpu_image():
    absent = [
        "pandas",
        "pandera",
        "matplotlib",
        "pyarrow",
        "datasets",
        "dvc",
        "prefect",
        "rouge_score",
    ]
    script = f"import sys; sys.modules.update(dict.fromkeys({absent})); import carve.api.steps"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_the_wheel_holds_only_carve_and_erases_outside_the_checkout(world, tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    for name in ("src", "stages", "flows", "studies"):
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("*.egg-info"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", source]
    subprocess.run(build, check=True, capture_output=True)
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        tops = {name.partition("/")[0] for name in wheel.namelist()}
        assert {name for name in tops if not name.endswith(".dist-info")} == {"carve"}
        assert not any("benchmarks" in name for name in wheel.namelist())
        wheel.extractall(site)

    script = (
        "import sys; sys.modules.update(dvc=None, prefect=None); import carve.cli; "
        f"assert carve.__file__.startswith({str(site)!r}); carve.cli.main()"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, "erase", world.adapter, "--out", "out", *world.flags()],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(site), "PYTHONIOENCODING": "ascii"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0 and done.stdout.startswith("Hidden:"), done.stderr
    assert "Tried" in done.stderr and (tmp_path / "out/carve.json").exists()


def test_compare_prints_a_row_for_each_method(carve, world):
    chosen = ("--method", "delete", "--method", "negation")
    code, out, _ = carve("compare", world.adapter, *world.flags(), *chosen)
    rows = [line.split()[:2] for line in out.splitlines() if "refused" in line]
    assert (code, rows) == (0, [["delete", "refused"], ["negation", "refused"]])


def test_audit_prints_a_row_for_each_attack(carve, world, hidden):
    files = ("--forget", world.files["forget_holdout"], "--retain", world.files["retain_holdout"])
    code, out, _ = carve("audit", hidden.out, "--original", world.adapter, *files)
    assert code == 0 and "round to 4 bits" in out and "membership" not in out
