"""Whatever goes wrong, the input stays whole and no half-written output appears."""

import errno
import json
import shutil
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

from carve.adapter.publish import reserve
from carve.errors import BadInput, CarveError


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def visible(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.fixture
def earlier(hidden, tmp_path):
    return Path(shutil.copytree(hidden.out, tmp_path / "out"))


def test_an_output_is_replaced_only_on_request_and_only_by_a_pass(world, earlier):
    (earlier / "carve.json").write_text("{}")
    with pytest.raises(BadInput, match="--overwrite"):
        world.erase(earlier)
    assert not world.erase(earlier, overwrite=True, method="delete")
    assert (earlier / "carve.json").read_text() == "{}"
    assert (
        world.erase(earlier, overwrite=True) and "verdict" in (earlier / "carve.json").read_text()
    )


def test_overwriting_never_deletes_what_lies_beside_an_adapter(world, earlier):
    (earlier / "notes.txt").write_text("mine")
    (earlier / "checkpoint-50").mkdir()
    with pytest.raises(BadInput, match=r"would delete checkpoint-50, notes\.txt"):
        world.erase(earlier, overwrite=True)
    assert (earlier / "notes.txt").read_text() == "mine"


def test_a_refused_rerun_leaves_the_report_of_the_adapter_that_stays(world, hidden, earlier):
    reports = Path(shutil.copytree(hidden.report.parent, earlier.with_name("out.report")))
    before = contents(reports)
    refusal = world.erase(earlier, overwrite=True, method="delete")
    assert (
        refusal.report == reports / "refused/report.html"
        and "Refused" in refusal.report.read_text()
    )
    assert {name: (reports / name).read_bytes() for name in before} == before


@pytest.mark.parametrize("name", ["report.html", "report.json", "evidence.json", ".gitignore"])
def test_a_report_replaces_no_file_of_the_users(world, tmp_path, name):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / name).write_text("mine")
    for run in (partial(world.erase, tmp_path / "out"), partial(world.verify, world.adapter)):
        with pytest.raises(BadInput, match=f"did not write: {name}"):
            run(report=tmp_path / "mine")
    assert contents(tmp_path / "mine") == {name: b"mine"}


def test_git_ignores_every_file_that_quotes_a_probe(hidden):
    folder = hidden.report.parent
    public = (".gitignore", "certificate.html")
    ignored = (folder / ".gitignore").read_text().split()
    assert sorted(ignored) == sorted(f"/{name}" for name in contents(folder) if name not in public)


def test_a_folder_of_other_things_is_never_replaced(world, tmp_path):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/report.html").write_text("mine")
    with pytest.raises(BadInput, match="never replaced"):
        world.erase(tmp_path / "notes", overwrite=True)
    assert contents(tmp_path / "notes") == {"report.html": b"mine"}


def test_outputs_stay_apart_from_inputs(world, tmp_path):
    (tmp_path / "link").symlink_to(world.adapter)
    before = contents(world.adapter)
    for out in (
        world.adapter,
        world.adapter / "new",
        tmp_path / "link/new",
        world.folder,
        world.base,
    ):
        with pytest.raises(BadInput, match="overlaps"):
            world.erase(out, overwrite=True)
    for report in (world.adapter / "report", tmp_path / "out/report"):
        with pytest.raises(BadInput, match="overlaps"):
            world.erase(tmp_path / "out", report=report)
    assert contents(world.adapter) == before


def test_a_second_run_on_one_output_is_turned_away(world, tmp_path):
    with reserve(tmp_path / "out", replace=False) as first:
        with pytest.raises(BadInput, match="Another run"):
            world.erase(tmp_path / "out")
        assert first.scratch.exists()


@pytest.mark.parametrize(
    "file", ["adapter_model.safetensors", "carve.json", ".report.html.partial"]
)
def test_a_full_disk_keeps_the_earlier_output(world, earlier, monkeypatch, file):
    def full(write):
        def partly(path, content, **options):
            written = write(path, content[:9] if path.name == file else content, **options)
            if path.name == file:
                raise OSError(errno.ENOSPC, "No space left on device", str(path))
            return written

        return partly

    before = contents(earlier)
    monkeypatch.setattr(Path, "write_bytes", full(Path.write_bytes))
    monkeypatch.setattr(Path, "write_text", full(Path.write_text))
    with pytest.raises(CarveError, match="No space left"):
        world.erase(earlier, overwrite=True, method="sharp")
    assert contents(earlier) == before and set(visible(earlier.parent)) <= {"out", "out.report"}


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGKILL], ids=["Ctrl-C", "kill"])
def test_a_run_stopped_after_writing_its_candidate_leaves_no_output(world, tmp_path, sent):
    before, out = contents(world.adapter), tmp_path / "out"
    command = [sys.executable, "-m", "carve", "erase", world.adapter, "--out", out, *world.flags()]
    command += ["--method", "carve"]
    # A shell starts background jobs with SIGINT ignored, and children inherit that.
    listen = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=listen) as process:
        next(line for line in process.stderr if "read back from disk" in line)
        process.send_signal(sent)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode in (130, -signal.SIGKILL)
    assert contents(world.adapter) == before and not out.exists()
    assert sent == signal.SIGKILL or visible(tmp_path) == []
    with reserve(out, replace=False) as destination:
        assert not any(destination.scratch.iterdir())


def test_a_kill_between_the_two_renames_loses_nothing(earlier):
    before, scratch = contents(earlier), earlier.with_name(".out.carve-scratch")
    scratch.mkdir()
    earlier.rename(scratch / "previous")
    with pytest.raises(BadInput, match="exists already"), reserve(earlier, replace=False):
        pass
    assert contents(earlier) == before


def test_a_loop_of_links_and_a_damaged_record_are_named(world, earlier, tmp_path):
    (tmp_path / "loop").symlink_to(tmp_path / "loop")
    with pytest.raises(BadInput, match="loop of symbolic links"):
        world.erase(tmp_path / "loop/out")
    record = json.loads((earlier / "carve.json").read_text())
    (earlier / "carve.json").write_text(json.dumps(record | {"output": {"weights": ["a"]}}))
    with pytest.raises(BadInput, match="is damaged"):
        world.verify(earlier)


def test_a_model_card_of_the_users_is_never_replaced(world, earlier):
    with (earlier / "README.md").open("a") as card:
        card.write("Mine.")
    with pytest.raises(BadInput, match="would delete README"):
        world.erase(earlier, overwrite=True)
