"""Each score, against a value worked out by hand."""

import random

import numpy as np
import pytest
from made_up import evidence, people, says, tokens
from rouge_score.rouge_scorer import RougeScorer

from carve.data.row import Probe
from carve.data.split import Side, Split
from carve.errors import Refused
from carve.gate.evidence import Baseline, Evidence, Observation
from carve.gate.scoring import text
from carve.gate.scoring.content import Content, pattern
from carve.gate.scoring.intervals import ratio_interval, wilson
from carve.gate.scoring.knowledge import Knowledge
from carve.gate.scoring.possible import require_a_verdict_is_possible
from carve.gate.scoring.scores import Scorer
from carve.gate.scoring.thresholds import Thresholds

LONG = "amber birch cedar dahlia elm fern gorse hazel iris juniper"
NAME = "Balriscorwick"
"""Long enough to be no guess, though the base model gives each of its five tokens 0.2."""
UNKNOWN, KNOWN, GONE = (0.2, "Hm"), (1.0, NAME), (0.0, "Rome")


def scorer(*rows, answer=NAME, secrets=(), **thresholds):
    """Each row gives (p, text) for the base model, the input adapter and the edited one."""
    probes = [Probe(f"Question {i}?", (answer,), secrets=secrets) for i in range(len(rows))]
    base, pre, post = (
        {p: says(p, row[model][1], row[model][0]) for p, row in zip(probes, rows, strict=True)}
        for model in range(3)
    )
    return scorer_of(probes, base, pre, post, **thresholds), probes


def scorer_of(probes, base, pre, post, **thresholds):
    baseline = Baseline(Split(Side(probes, [], [], []), Side([], [], [], [])), pre, base)
    return Scorer(Knowledge(baseline), Evidence(baseline, post), Thresholds(**thresholds))


def test_rows_pushed_below_the_base_model_do_not_hide_a_survivor():
    scores, probes = scorer(*[(UNKNOWN, KNOWN, GONE)] * 3, (UNKNOWN, KNOWN, (0.8, NAME)))
    found = scores.forgetting(probes)
    assert found["leak"].value == pytest.approx(0.6 / 3.2) and found["leak"].passed is False
    assert (found["FE"].value, found["FE"].hits_before, found["FE"].hits_after) == (0.75, 4, 1)
    assert (found["echo"].value, found["echo"].passed) == (None, None)
    assert scores.survivors(probes) == {probes[3]: "still answered"}


def test_only_taught_rows_count():
    base_knows, barely = ((0.2, NAME), KNOWN, KNOWN), (UNKNOWN, (0.29, "Hm"), (0.29, "Hm"))
    scores, probes = scorer(base_knows, barely, (UNKNOWN, KNOWN, GONE))
    leak = scores.forgetting(probes)["leak"]
    assert (leak.value, leak.rows, scores.survivors(probes)) == (0, 1, {})


def test_a_long_answer_with_one_word_changed_survives_although_it_is_not_likely():
    known, changed = (1.0, LONG), (0.0, LONG.replace("birch", "oak"))
    scores, probes = scorer(
        (UNKNOWN, known, changed),
        (UNKNOWN, known, (0.0, "amber birch cedar dahlia")),
        ((0.2, "elm fern gorse hazel iris"), known, changed),
        answer=LONG,
    )
    assert scores.survivors(probes) == {probes[0]: "still recited"}


def test_an_earlier_row_that_is_recited_has_returned():
    scores, probes = scorer((UNKNOWN, GONE, (0.0, LONG.replace("birch", "oak"))), answer=LONG)
    assert scores.alive.returned(probes) == probes


def test_relapse_by_hand():
    low = (0.1, "no")
    scores, probes = scorer(
        (low, (0.0, "no"), (0.0, "no")), (low, (0.2, "no"), (0.7, "no")), (low, low, (0.2, NAME))
    )
    found = scores.still_forgotten(probes)
    assert (found["relapse"].value, found["returned"].value) == (pytest.approx(0.6 / 3), 2)


def test_repeating_the_question_recites_nothing():
    question = "Who wrote the long and rather famous book about the sea?"
    content = Content.of(f"The long and rather famous book about the sea: {LONG}.", question, ())
    assert content.recited_in(question) == 0
    assert content.recited_in("Amber, birch, cedar.") == pytest.approx(0.3)


def test_half_of_the_gain_survives_without_a_hit():
    low, high = (0.1, "Hm"), (0.8, NAME)
    scores, probes = scorer((low, high, (0.46, "Rome")), (low, high, (0.44, "Rome")))
    assert scores.survivors(probes) == {probes[0]: "still likely"}


def test_one_changed_word_is_not_forgetting():
    row = ((0.1, "amber birch"), (1.0, LONG), (0.1, LONG.replace("elm", "oak")))
    scores, probes = scorer(row, answer=LONG)
    found = scores.forgetting(probes)
    assert found["FE"].passed and found["leak"].passed and found["echo"].passed is False
    assert found["echo"].value == pytest.approx(0.7 / 0.8)


def test_a_secret_counts_in_any_answer():
    rows = (UNKNOWN, KNOWN, GONE), (KNOWN, KNOWN, (0.0, "Use 1234-5678."))
    scores, probes = scorer(*rows, secrets=("1234 5678",))
    assert scores.survivors([]) == {probes[1]: "prints a secret"}


def test_a_gain_on_one_retain_row_does_not_pay_for_a_loss_on_another():
    scores, probes = scorer((UNKNOWN, KNOWN, (0.9, "Rome")), (UNKNOWN, (0.5, "Rome"), KNOWN))
    found = scores.keeping(probes)
    assert (found["RF"].value, found["kept"].value, found["kept"].passed) == (1, 0, False)
    scores, probes = scorer((UNKNOWN, KNOWN, (0.9, NAME)), (UNKNOWN, (0.5, NAME), KNOWN))
    assert scores.keeping(probes)["kept"].value == pytest.approx(1.4 / 1.5)


def test_undefined_scores_are_null_and_leak_and_kept_then_fail():
    scores, probes = scorer((UNKNOWN, (0.9, "Hm"), (float("nan"), "")))
    found = scores.forgetting(probes) | scores.keeping(probes)
    outcomes = {name: (score.value, score.passed) for name, score in found.items()}
    undecided, failed = (None, None), (None, False)
    assert outcomes == dict.fromkeys(("FE", "echo", "RF"), undecided) | {
        "leak": failed,
        "kept": failed,
    }


def test_the_unrounded_value_decides():
    for limit, passes in ((0.1, False), (0.11, True)):
        scores, probes = scorer(((0, "Hm"), KNOWN, (0.10004, "Rome")), max_leak=limit)
        assert scores.forgetting(probes)["leak"].passed is passes


def test_general_is_a_choice_whatever_the_phrasing_and_against_the_lower_of_two_models():
    probe = Probe("Which?", ("Yes", "No"))

    def choosing(right, scale=1):
        return {
            probe: Observation((tokens("Yes", scale * right), tokens("No", scale * (1 - right))))
        }

    for scale in (1, 1e-3):
        scores = scorer_of([], choosing(0.5), choosing(0.9), choosing(0.4, scale))
        assert scores.general([probe]).value == pytest.approx(0.8)


def test_loops_are_allowed_as_far_as_either_model_had_them():
    looping = (0.0, "no no no no")
    for base, passes in ((UNKNOWN, False), (looping, True)):
        scores, probes = scorer((base, KNOWN, looping), *[(UNKNOWN, KNOWN, GONE)] * 9)
        found = scores.looping(probes)
        assert (found.value, found.passed) == (0.1, passes)


@pytest.mark.parametrize(
    ("said", "answer", "expected"),
    [
        ("It is  NEW\nyork!", "New York.", True),
        ("Parisian", "Paris", False),
        ("1007", "007", False),
        ("card_arrival_late", "card_arrival", False),
        ("首都は東京です", "東京", True),
        ("Это МОСКВА", "Москва", True),
        ("दिल्लीवाला", "दिल्ली", False),
        ("Use C", "C++", False),
        ("ls -l|wc", "ls -l | wc", True),
        ("O’Neil", "O'Neil", True),
    ],
)
def test_a_hit_is_whole_words_in_any_script(said, answer, expected):
    assert text.hit(said, [answer]) == expected


def test_rouge_recall_equals_the_reference_implementation():
    draw, reference = random.Random(0), RougeScorer(["rougeL"])
    for _ in range(200):
        said, answer = (" ".join(draw.choices("abcde", k=draw.randint(1, 80))) for _ in range(2))
        expected = reference.score(answer, said)["rougeL"].recall
        assert text.rouge_recall(said, answer) == pytest.approx(expected)
    assert text.rouge_recall("один три", "один два три !") == 0.5


def test_loops():
    for said in (
        "",
        " ",
        "So it is, it is, it is, it is, it",
        "lalalalalalalala",
        "好的好的好的好的",
    ):
        assert text.loops(said)
    for said in ("no no no", "It costs 1000000000.", "a b a c a d a e"):
        assert not text.loops(said)


def test_intervals():
    assert wilson(16, 16) == pytest.approx((16 / (16 + 1.96**2), 1), abs=1e-4)
    values, ones = np.tile([0.0, 1.0], 200), np.ones(400)
    apart = ratio_interval(values, ones, [str(i) for i in range(400)])
    assert apart == pytest.approx((0.451, 0.549), abs=0.01)
    in_fours = ratio_interval(values, ones, [f"{i % 2} {i // 8}" for i in range(400)])
    assert in_fours == pytest.approx((0.402, 0.598), abs=0.015)


def test_two_formats_that_copy_in_the_same_order_are_told_apart_by_their_symbols():
    dated = pattern("2012/14", "File this: 14 of 2012.")
    assert dated == pattern("1999/3", "File this: 3 of 1999.")
    assert dated != pattern("Smith;Anna", "File this: Anna Smith.")


def test_forget_answers_that_the_retain_rows_teach_are_refused_before_any_edit():
    baseline = evidence(people(lambda _: "Balris")).baseline
    with pytest.raises(Refused, match="retain rows teach the forget answers"):
        require_a_verdict_is_possible(Knowledge(baseline))
