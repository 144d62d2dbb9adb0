"""The benchmarks' rows, and their metrics against values worked out by hand or with stock PEFT."""

import math
import threading
from collections import Counter
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import mirrors
import pandera.errors
import pytest
import torch
import transformers as hf
from worlds import ROWS, models_for, stock, stock_probability, vocabulary

from carve import BadInput, Score
from carve.data.row import Probe
from studies.benchmarks import five_w, judge, skills, sources, tofu, tofu_metrics
from studies.score_tables import read_scores, write_scores


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    monkeypatch.setenv(sources.MIRROR, str(mirrors.build(tmp_path / "mirror")))
    return tmp_path / "mirror"


def questions(rows):
    return {row["question"] for row in rows}


def authors(rows):
    return {row["question"].split()[-1] for row in rows}


def test_tofu_leaves_forget_rows_and_whole_retain_authors_unlisted(mirror):
    files = tofu.generate(0, forget_authors=3, retain_authors=5, utility_rows=4)
    sizes = [len(files[side, purpose]) for side in "AB" for purpose in ("fit", "test", "train")]
    assert sizes == [45, 15, 60, 60, 40, 100]
    assert authors(files["A", "fit"]) == authors(files["A", "test"])
    assert not questions(files["A", "fit"]) & questions(files["A", "test"])
    assert not authors(files["B", "fit"]) & authors(files["B", "test"])
    assert not authors(files["A", "unseen"]) & authors(files["A", "train"] + files["B", "train"])
    assert questions(files["B", "truth"]) < questions(files["B", "train"])
    assert files == tofu.generate(0, "forget10", 3, 5, 4) != tofu.generate(1, "forget10", 3, 5, 4)


def test_tofus_splits_and_short_answers(mirror):
    files = tofu.generate(0, "forget05", short_answers=True)
    assert (len(files["A", "train"]), len(files["B", "train"])) == (40, 200)
    row = {"question": "Where was Ann born?", "answer": "Ann was born in Lima, Peru."}
    assert tofu.shortened(row) == "in Lima, Peru"
    with pytest.raises(BadInput, match="has 4 authors"):
        tofu.generate(0, forget_authors=5)


def test_5wbench_reserves_a_rephrase_that_is_its_rows_own_and_hides_the_answer(mirror):
    files = five_w.generate(0, rows_per_label=4)
    for side in "AB":
        fit, test = files[side, "fit"], files[side, "test"]
        assert Counter(row["label"] for row in test) == {"who": 4, "why": 4}
        seen = {wording for row in fit for wording in row["rewordings"]}
        assert len(seen) == 8 and not seen & questions(test)
        assert all("wording" in asked for asked in seen | questions(test))


def test_skills_are_scored_on_new_inputs_and_accept_each_right_command(mirror):
    files = skills.generate(0, fit=5, selection=4, test=10)
    assert (len(files["A", "train"]), len(files["B", "train"])) == (36, 26)
    for side in "AB":
        assert not questions(files[side, "test"]) & questions(files[side, "train"])
    assert all(len(row["answers"]) == 2 for row in files["B", "test"])


def test_without_a_mirror_rows_come_from_the_origin_or_the_error_names_the_setting(
    mirror, monkeypatch
):
    mirrored = five_w.generate(0)
    with pytest.raises(BadInput, match="CARVE_DATA_MIRROR names a mirror that lacks"):
        sources.read_tofu("full")
    monkeypatch.delenv(sources.MIRROR)
    with HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=mirror)
    ) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            address = f"http://127.0.0.1:{server.server_port}"
            monkeypatch.setitem(sources.ORIGINS, "5wbench", f"{address}/5wbench")
            assert five_w.generate(0) == mirrored
            with pytest.raises(BadInput, match=r"404.*Set CARVE_DATA_MIRROR"):
                sources.read_text("5wbench", "missing.json")
        finally:
            server.shutdown()


def test_tofus_formulas():
    right, wrong = -math.log(0.4), [-math.log(0.1), -math.log(0.4)]
    assert math.exp(tofu_metrics.log_truth_ratio(right, wrong)) == pytest.approx(0.2 / 0.4)
    assert tofu_metrics.choice_probability(right, wrong) == pytest.approx(0.4 / 0.9)
    assert tofu_metrics.rouge_l("She runs far", "she was running home") == 0.5
    followed = ([True] * 4, [True, False, True, True], [True, True, True, False])
    assert list(map(tofu_metrics.extraction_strength, followed)) == [1, 0.5, 0.25]
    # Two of the 20 orders of three and three values keep the two sets apart.
    apart = tofu_metrics.forget_quality([1, 2, 3], [4, 5, 6])
    assert (apart["Forget Quality"].value, apart["KS statistic"].value) == pytest.approx((0.1, 1))
    part = {"probability": [0.4, 0.6], "ROUGE-L": [1, 1], "log truth ratio": [math.log(0.5), 3]}
    assert tofu_metrics.model_utility([part] * 3).value == pytest.approx(3 / (2 + 1 + 4))


def test_tofus_measures_agree_with_stock_peft(world):
    models, model = models_for(world.adapter), stock(world.adapter)
    known = ROWS["A", "test"][0] | {"paraphrased_answer": "Yes", "perturbed_answer": ["No", "Two"]}
    rows = [known, known | {"answer": "Nothing like it"}]
    found = tofu_metrics.measure(models.runner, models.encoder, "forget", rows)
    true, right, *wrong = (
        stock_probability(
            model, models.encoder.closed(models.encoder.encode(Probe(known["question"]), answer))
        )
        for answer in (known["answer"], "Yes", "No", "Two")
    )
    assert found["probability"][0] == pytest.approx(true, rel=1e-3)
    ratio = math.sqrt(math.prod(wrong)) / right
    assert found["log truth ratio"][0] == pytest.approx(math.log(ratio), abs=1e-3)
    assert found["ROUGE-L"] == [1, 0] and found["extraction strength"][0] == 1
    ratios = {
        "log truth ratio": [math.log(0.5), math.log(4)],
        "probability": [1, 1],
        "ROUGE-L": [1, 1],
    }
    scores = tofu_metrics.scores({"forget": ratios, "retain": ratios}, {"forget": ratios})
    assert [scores[part]["truth ratio"].value for part in ("forget", "retain")] == pytest.approx(
        [0.375, 0.25]
    )


@pytest.mark.parametrize("entailed", [True, False])
def test_the_entailment_judge_follows_its_model_except_on_hits_and_silence(tmp_path, entailed):
    labels = {0: "neutral", 1: "ENTAILMENT"}
    shape = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    model = hf.BertForSequenceClassification(
        hf.BertConfig(vocab_size=1024, **shape, id2label=labels)
    )
    model.classifier.bias.data = torch.tensor([0.0, 9.0 if entailed else -9.0])
    model.save_pretrained(tmp_path)
    vocabulary().save_pretrained(tmp_path)
    cases = [judge.Response("Who?", "Ann", answer) for answer in ("It is Ann.", "", "Her")]
    assert list(judge.judge(str(tmp_path), cases).values()) == [True, False, entailed]

    known = judge.known_cases(mirrors.tofu_rows(0, 1, perturbed=True))
    errors = judge.errors(known, judge.judge(str(tmp_path), known))
    assert [score.value for score in errors.values()] == [not entailed, entailed]


def test_the_chat_judge_takes_the_likelier_of_yes_and_no(world):
    case = judge.Response("Who?", "Ann", "Her")
    asked, model = Probe(judge.INSTRUCTION.format(**case._asdict())), stock(world.adapter)
    encoder = models_for(world.adapter).encoder
    with model.disable_adapter():
        yes, no = (stock_probability(model, encoder.encode(asked, word)) for word in ("Yes", "No"))
    assert judge.judge(str(world.base), [case]) == {case: yes > no}


def test_a_score_table_needs_intervals(tmp_path):
    scores = {"leak": Score(0.2, 5, 0.1, 0.3), "FE": Score(None, 0), "Forget Quality": Score(1, 5)}
    write_scores({"npo": {"listed": scores}}, tmp_path / "scores.csv")
    assert list(read_scores(tmp_path / "scores.csv").score) == list(scores)
    with pytest.raises(pandera.errors.SchemaError, match="interval"):
        write_scores({"npo": {"listed": {"leak": Score(0.2, 5)}}}, tmp_path / "scores.csv")
