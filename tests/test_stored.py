"""What users stored must open whole. Never regenerate these files; a new format adds a folder."""

import json
from dataclasses import asdict
from pathlib import Path

import pytest

import carve
from carve.report.page import render_page
from carve.report.record import Record

FORMAT_1, FORMAT_2 = (Path(__file__).parent / f"stored/format-{n}" for n in (1, 2))


def test_a_record_of_format_1_opens_whole():
    stored, record = json.loads((FORMAT_1 / "carve.json").read_text()), Record.read(FORMAT_1)
    assert asdict(record) == stored
    assert carve.Verdict.from_json(record.verdict).held_out["FE"].hits_before == 20


def test_a_report_of_format_1_opens_whole():
    stored = json.loads((FORMAT_1 / "report.json").read_text())
    result = carve.Result.from_json(stored)
    assert json.loads(json.dumps(result.to_json())) == stored
    assert "wide cut (strength 2.75)" in render_page(result)


def test_a_record_and_a_report_of_format_2_open_whole():
    record, report = (json.loads((FORMAT_2 / f"{n}.json").read_text()) for n in ("carve", "report"))
    result = carve.Result.from_json(report)
    assert asdict(Record.read(FORMAT_2)) == record and Record.read(FORMAT_2).durable
    assert json.loads(json.dumps(result.to_json())) == report and result.about.facts == 3


def test_a_later_format_asks_for_an_upgrade(tmp_path):
    (tmp_path / "carve.json").write_text('{"format_version": 99}')
    with pytest.raises(carve.BadInput, match="Upgrade CARVE"):
        Record.read(tmp_path)
