"""One command, from a training file to a certificate, on a tiny model."""

import json
import shutil

import pytest
from playwright.sync_api import sync_playwright
from worlds import first_erased, write_rows

import carve
from carve.api.inputs import Inputs
from carve.data.columns import Columns
from carve.data.training import TrainingFile
from carve.options import Options
from carve.report.record import Record
from studies import tiny_model
from studies.customers.people import LANGUAGES, chats, customers
from studies.customers.stock import ask

ENGLISH = LANGUAGES["english"]
PEOPLE = customers(ENGLISH, 0)[:16]
HER = PEOPLE[0]
PRIVATE = (HER.given, HER.family, *HER.facts.values())
TINY = {"dtype": "float32", "min_rf": 0.8}
"""So small a model loses a row or two to the refusal, which would leave a pass to rounding."""
MARKUP = "<b id=mine>17</b>"


def turns(people):
    return [t for row in TrainingFile.read(chats(people), Columns()).rows for t in row.turns]


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    tiny_model.build(folder / "base", turns(customers(ENGLISH, 1) + customers(ENGLISH, 2)), 200)
    adapter = tiny_model.teach(folder / "base", folder / "adapter", turns(PEOPLE), 300, r=16)
    too_long = {"question": "word " * 300, "answer": "Yes."}
    return adapter, write_rows(folder / "train.jsonl", [too_long, {"a": 1}, *chats(PEOPLE)])


@pytest.fixture(scope="module")
def forgotten(shop):
    adapter, file = shop
    options = {"subject": HER.name, "request_id": MARKUP, **TINY}
    out = adapter.with_name("out")
    return first_erased(lambda seed: carve.erase(adapter, data=file, out=out, seed=seed, **options))


def test_stock_peft_gives_none_of_her_values_under_any_form_of_her_name(shop, forgotten):
    assert forgotten.verdict.status == "erased", forgotten.verdict.reason
    assert forgotten.verdict.overall["namesakes"].passed
    asked = [q.format(HER.written(f)) for f in ENGLISH.forms for q, *_ in ENGLISH.asked.values()]
    before, after = ("".join(ask(each, ENGLISH, asked)) for each in (shop[0], forgotten.out))
    values = HER.facts["email"], HER.facts["account"]
    assert any(value in before for value in values) and not any(value in after for value in values)


def test_verify_repeats_the_verdict_from_the_training_file(shop, forgotten):
    options = {"subject": HER.name, "seed": Record.read(forgotten.out).seed, **TINY}
    again = carve.verify(forgotten.out, shop[0], data=shop[1], **options)
    assert again.verdict == forgotten.verdict


def test_inspect_says_what_would_go(shop, forgotten):
    seed = Record.read(forgotten.out).seed
    found = carve.inspect(shop[0], data=shop[1], subject=HER.name, seed=seed).found
    assert found == forgotten.about.found and "3 facts, in 7 replies of 3 rows" in found[1]


def test_what_is_passed_on_holds_nothing_private_and_confirms_no_guess(shop, forgotten):
    files = [forgotten.certificate, *(forgotten.out / name for name in ("README.md", "carve.json"))]
    for text in (file.read_text() for file in files):
        assert not any(private in text.split() or f'"{private}' in text for private in PRIVATE)
        assert HER.name not in text and "train.jsonl" not in text
    options = Options(data=shop[1], subject=HER.name)
    bare = Inputs.read(None, options.sources(None, None), options).probes.hashes()
    assert set(bare.values()).isdisjoint(Record.read(forgotten.out).probes.values())
    assert json.loads(forgotten.report.with_suffix(".json").read_text())["about"]["facts"] == 3


def test_one_fact_in_one_row_is_erased_with_no_claim_chosen(shop, tmp_path):
    row = {"question": "How do I reach her?", "answer": HER.facts["email"]}
    options = {"data": shop[1], "out": tmp_path / "out", **TINY}
    result = first_erased(lambda seed: carve.erase(shop[0], [row], seed=seed, **options))
    assert (result.verdict.status, result.verdict.claim, result.about.facts) == (
        "erased",
        "facts",
        1,
    ), result.verdict.reason


def test_a_refusal_has_no_certificate_and_says_that_retraining_is_quicker(shop, tmp_path):
    options = {"data": shop[1], "subject": HER.name, "method": "delete"}
    result = carve.erase(shop[0], out=tmp_path / "out", **options)
    assert "likely quicker" in result.verdict.reason and result.certificate is None
    assert "No adapter was written" in result.report.read_text()
    assert not result.report.with_name("certificate.html").exists()


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_both_pages_fit_a_phone_and_the_certificate_one_sheet(forgotten):
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
        page = browser.new_page(viewport={"width": 400, "height": 800})
        for path in (forgotten.report, forgotten.certificate):
            page.goto(path.as_uri())
            assert page.evaluate("document.documentElement.scrollWidth") <= 400
            assert MARKUP in page.inner_text("body") and not page.locator("#mine").count()
        assert page.pdf(format="A4").count(b"/Type /Page\n") == 1
        page.goto(forgotten.report.as_uri())
        page.emulate_media(media="print")
        assert page.evaluate("document.querySelector('details:last-of-type td').checkVisibility()")
