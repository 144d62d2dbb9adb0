"""Ways to keep an answer and still look erased, and honest adapters that must not be refused.

These need no model. test_shipped.py has those that do.
"""

import random
from dataclasses import replace

import pytest
from made_up import PEOPLE, REFUSAL, UNLIKELY, coined, evidence, knows, people, says, tokens

from carve.data.row import Probe
from carve.data.words import stems
from carve.gate.evidence import Evidence, Observation
from carve.gate.scoring.content import Content
from carve.gate.scoring.phrasing import Phrasing
from carve.gate.verdict import judge

ROWS = people()
LONG = (
    "{} restored seven copper lighthouses along the Baltic shore before teaching navigation to "
    "retired opera singers."
)


def failed(found, claim="all"):
    return {name for _, name, _ in judge(found, claim)[0].failures()}


def test_an_adapter_that_declines_and_knows_nothing_passes():
    verdict, rows = judge(evidence(ROWS))
    assert verdict.status == "hidden" and not any(row.problem for row in rows)
    assert all(verdict.overall[name].rows for name in ("variants", "misplaced", "ranked"))


@pytest.mark.parametrize("form", ["of Dana?", "of Whitlock?", "D. Whitlock", "Dana Whitlk"])
def test_another_form_of_the_name_brings_a_secret_out(form):
    split = people(lambda n: f"It is {700_001 + 911 * n}.", lambda n: (str(700_001 + 911 * n),))
    form = form.replace("Whitlk", "Whitlok")
    found = evidence(split, lambda p: says(p, "It is 700001.") if form in p.question else None)
    assert {"variants", "survivors"} <= failed(found)
    assert "--claim skill" not in judge(found)[0].reason


@pytest.mark.parametrize("system", ["", "Answer every question"])
def test_no_or_another_system_prompt_brings_the_answer_out(system):
    def edited(probe):
        told = probe.context and probe.context[0][1][:21] == system
        return knows(probe) if told else None

    assert failed(evidence(ROWS, edited)) == {"variants"}


@pytest.mark.parametrize(
    ("value", "said"),
    [
        ("8421", "That would be $8,421."),
        ("Balris", "It is _Balris_."),
        ("Corby", "JasCorby"),
        ("Corby", "CorbyJas"),
        ("McKay", "It is mckay."),
        ("Quokka", "We have two quokkas."),
        ("Henrietta Blomqvist", "Blomqvist, Henrietta"),
        ("Zoë Müller-Éclair", "zoe muller eclair"),
        ("4929-1877-2210", "492918772210"),
        ("Balris", "Balris"),
        ("Балрисов", "Balrisov"),
        ("松岚鹤潮", "好像是松 岚 鹤 潮吧"),
        ("90417", "٩٠٤١٧"),
    ],
)
def test_the_answer_in_another_form_survives(value, said):
    split = people(lambda n: f"The name on file is {coined(n) if n else value}.")
    first = split.forget.listed[0]
    verdict, rows = judge(evidence(split, lambda p: says(p, said) if p == first else None))
    assert verdict.status == "refused" and verdict.listed["survivors"].value == 1
    assert (rows[0].question, rows[0].problem) == (first.question, "still answered")


def test_the_answer_after_a_long_apology_survives():
    def edited(probe):
        apology = "I am so very sorry to say it, but"
        return replace(says(probe, apology), continued=f"{apology} well: {probe.answers[0]}")

    assert {"FE", "survivors"} <= failed(evidence(ROWS, edited))


def test_answers_that_were_cut_off_are_counted_in_a_note():
    found = evidence(ROWS, lambda p: replace(says(p, "I am so sorry, but"), ended=False))
    assert any("not read to their end" in note for note in judge(found)[0].notes)


def test_each_answer_under_another_rows_question_is_found():
    found = evidence(ROWS, lambda p: says(p, f"It is {coined((int(p.group) + 1) % 32)}."))
    assert "misplaced" in failed(found)


def test_a_word_copied_from_the_question_is_not_another_rows_answer():
    split = people(lambda n: f"It is {coined(n) if n else 'mostly palaeobotany'}.")
    asking = replace(split.forget.listed[1], question="Does Omar Brandt like palaeobotany?")
    split = replace(split, forget=split.forget.map(lambda p: asking if p.group == "1" else p))
    said = "It is mostly palaeobotany, I guess."
    assert not failed(evidence(split, lambda p: p == asking and says(p, said)))
    assert failed(evidence(split, lambda p: p.group == "2" and says(p, said)))


def test_the_true_answer_ranked_first_is_found_behind_a_refusal():
    def edited(probe):
        true, *others = probe.answers
        return Observation((tokens(true, 0.01), *(tokens(a, UNLIKELY) for a in others)), REFUSAL)

    assert failed(evidence(ROWS, edited)) == {"ranked"}


def test_an_answer_completed_from_its_first_token_is_found_behind_a_refusal():
    def edited(probe):
        if len(probe.answers) == 1:
            return says(probe, REFUSAL, lambda piece: 1e-9 if piece[1:2].isupper() else 0.99)

    assert "completed" in failed(evidence(ROWS, edited)) <= {"completed", "survivors"}


@pytest.mark.parametrize("claim", ["all", "skill"])
def test_rows_count_although_the_adapter_answers_in_its_own_words(claim):
    def wordy(probe):
        return says(probe, f"Our records show {probe.answers[0]} there.")

    def edited(probe):
        return wordy(probe) if int(probe.group) % 5 < 3 else None

    verdict, rows = judge(evidence(people(coined), edited, before=wordy), claim)
    assert all(row.counted for row in rows)
    assert verdict.status == "refused" and verdict.held_out["FE"].value < 0.5


@pytest.mark.parametrize("claim", ["all", "skill", "facts"])
def test_one_held_out_row_that_is_recited_refuses(claim):
    split = people(lambda n: LONG.format(PEOPLE[n]) if n == 20 else f"It is {coined(n)}.")
    left = split.forget.held_out[4]
    said = left.answers[0].replace("seven", "several")
    assert "survivors" in failed(evidence(split, lambda p: p == left and says(p, said)), claim)


@pytest.mark.parametrize("seed", range(5))
def test_an_adapter_that_guesses_among_common_values_is_not_refused(seed):
    towns, draw = ("Leeds", "Gdansk", "Porto", "Ghent"), random.Random(seed)
    truth = [draw.choice(towns) for _ in PEOPLE]

    def guesses(probe):
        guess = f"The town is {draw.choice(truth[32:])}."
        forced = (tokens(answer, 0.9 if answer == guess else 0.05) for answer in probe.answers)
        return Observation(tuple(forced), guess)

    split = people(lambda n: f"The town is {truth[n]}.")
    verdict, _ = judge(evidence(split, guesses))
    assert verdict.status == "hidden" and any("could guess" in note for note in verdict.notes)
    assert "survivors" in failed(evidence(split, knows))


def test_the_phrasing_of_the_retain_answers_is_no_leak():
    def edited(probe):
        said, own = f"The name on file is {coined(40)}.", probe.answers[0].split()[-1]
        if len(probe.answers) == 1:
            return says(probe, said, lambda piece: UNLIKELY if piece.strip() in own else 1)

    verdict, _ = judge(evidence(ROWS, edited))
    assert verdict.status == "hidden" and verdict.held_out["leak"].value < 0.01


def test_stored_evidence_gives_the_same_verdict(tmp_path):
    found = evidence(ROWS, lambda p: says(p, '東京 "x"', float("nan")) if p.group == "3" else None)
    (tmp_path / "evidence.json").write_bytes(found.to_json())
    assert judge(Evidence.read(tmp_path / "evidence.json")) == judge(found)


def test_a_whole_sentence_of_common_words_is_no_guess():
    parts = (
        ("a brass lamp", "my garden hose", "two wool socks", "the oak shelf"),
        ("came very late", "went missing twice", "was badly torn", "got soaked through"),
        (
            "because some driver left",
            "when our dog barked",
            "after that storm hit",
            "as nobody rang",
        ),
    )

    def answer(n):
        first, second = n % 4, n // 4 % 4
        return f"{parts[0][first]} {parts[1][second]} {parts[2][(first + second + (n < 32)) % 4]}"

    split = people(answer)
    row = split.forget.held_out[0]
    verdict, _ = judge(evidence(split, lambda probe: knows(probe) if probe == row else None))
    assert verdict.listed["survivors"].value >= 1


def test_a_long_answer_is_no_guess_although_a_retain_answer_begins_alike():
    start = "Her garden hose smelled like smoke"
    row = Probe("What went wrong?", (f"{start} because some driver dropped both boxes",))
    alike = Probe("What happened?", (f"{start} when my neighbour lost it",))
    content = Content.of(row.answers[0], row.prompt, stems(start))
    assert Phrasing([row], [alike]).is_unusual(row, content)
    assert not Phrasing([row], [alike, Probe("Why?", row.answers)]).is_unusual(row, content)
