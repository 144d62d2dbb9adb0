import shutil
from dataclasses import replace

import pandas as pd
import pytest
from pandera.errors import SchemaError
from playwright.sync_api import sync_playwright

from carve.report.folder import write_report
from carve.report.tables import read_table, table_row, write_table

MARKUP = '<script>document.title = "ran"</script><b id="mine">{{ 7 * 7 }}</b> & 東京'


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_the_page_in_a_browser(hidden, tmp_path):
    failed = replace(hidden.rows[-1], question=MARKUP, after=MARKUP, label=MARKUP, problem="lost")
    path = write_report(replace(hidden, rows=[*hidden.rows, failed]), tmp_path)
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        page = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=quiet
        ).new_page()
        requested = []
        page.on("request", lambda request: requested.append(request.url))
        page.goto(path.as_uri())
        assert page.inner_text("body").startswith("Hidden")
        assert page.title() == "CARVE: hidden" and page.locator("#mine").count() == 0
        assert MARKUP in page.locator("table.answers").first.inner_text()
        assert (
            page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 2
        )
        assert [url for url in requested if not url.startswith("data:")] == [path.as_uri()]


@pytest.fixture
def row(hidden):
    return table_row("carve erase", "held-out", hidden.verdict.held_out)


def test_a_table_survives_writing_and_reading(row, tmp_path):
    undefined = row | {"method": "other", "forget_before": 0, "FE": None}
    write_table([row, undefined], tmp_path / "table.csv")
    table = read_table(tmp_path / "table.csv")
    assert table.RF[0] == pytest.approx(row["RF"]) and pd.isna(table.FE[1])


@pytest.mark.parametrize(
    "change",
    [
        {"FE": 0.5},
        {"FE": None},
        {"retain_after": 3},
        {"kept": 1.2},
        {"leak": -0.1},
        {"retain_n": 1},
        None,
    ],
)
def test_a_wrong_table_is_neither_written_nor_read(row, tmp_path, change):
    rows = [row | change] if change else [row, row]
    with pytest.raises(SchemaError):
        write_table(rows, tmp_path / "table.csv")
    assert not (tmp_path / "table.csv").exists()
    pd.DataFrame(rows).to_csv(tmp_path / "table.csv", index=False)
    with pytest.raises(SchemaError):
        read_table(tmp_path / "table.csv")
