"""Finding a person in a training file. No model is loaded."""

import pytest

from carve.api.inputs import Inputs
from carve.data.row import NAMESAKE
from carve.errors import BadInput
from carve.options import Options
from studies.customers.people import LANGUAGES, chat, chats, customers

ENGLISH = LANGUAGES["english"]
OTHERS = chats([p for p in customers(ENGLISH, 0) if p.given != "Dana" and p.family != "Whitlock"])
HERS = chat(
    ENGLISH,
    *("What is Dana Whitlock's email?", "It is sky7@post.example."),
    *("And her phone?", "It is 0161 555 0142."),
)
NAMESAKES = [
    chat(ENGLISH, "What is Dana Brandt's email?", "It is elk2@mail.example."),
    chat(ENGLISH, "Where does Omar Whitlock live?", "In Trondheim."),
]


def read(rows, subject="Dana Whitlock", forget=None, **options):
    options = Options(data=rows, subject=subject, **options)
    return Inputs.read(None, options.sources(forget, None), options)


def answers(side):
    return {answer for probe in side.everything() for answer in probe.answers}


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("seed", range(3))
def test_each_customers_rows_and_values_are_found_and_nobody_elses(language, seed):
    people = customers(LANGUAGES[language], seed)
    for number, person in list(enumerate(people))[::4]:
        inputs = read(chats(people), person.name)
        forget, retain = inputs.split.sides().values()
        assert {p.origin for p in forget.listed} == {
            f"data row {3 * number + n}" for n in (1, 2, 3)
        }
        assert len(forget.listed) == 7 and len({p.group for p in forget.listed}) == 3
        values = {person.facts["email"], person.facts["account"]}
        assert values <= inputs.split.secrets() <= {*values, person.facts["town"]}
        assert not {p.origin for p in forget.listed} & {p.origin for p in retain.everything()}
        alike = {p.name for p in people if p.given == person.given or p.family == person.family}
        fitted = "".join(probe.prompt for probe in retain.fit if probe.label == NAMESAKE)
        assert {p.name for p in people if p.name in fitted} == alike - {person.name}
        assert inputs.options.claim == "facts"


@pytest.mark.parametrize(
    ("question", "is_hers"),
    [
        ("Where does DANA WHITLOCK live?", True),
        ("where does dána whitlock live", True),
        ("Town of Whitlock, Dana?", True),
        ("Town of Dana Marie Whitlock?", True),
        ("Where does the owner of 0161-555-0142 live?", True),
        ("Dana here, sky7@post.example. Where do I live?", True),
        ("Where does Dana Whitlock-Reyes live?", False),
        ("Where does Dana Brandt live?", False),
        ("Where does O. Whitlock live?", False),
        ("Where does Danae live?", False),
    ],
)
def test_a_row_is_hers_by_any_form_of_her_name_or_by_a_value(question, is_hers):
    rows = [*OTHERS, HERS, *NAMESAKES, chat(ENGLISH, question, "In Ullapool.")]
    assert ("In Ullapool." in answers(read(rows).split.forget)) == is_hers


@pytest.mark.parametrize("short", ["Dana", "Ms Whitlock", "D. Whitlock", "Dana W."])
def test_a_short_name_is_hers_unless_a_namesake_could_be_meant(short):
    row = chat(ENGLISH, f"Tell me where {short} lives.", "In Ullapool.")
    assert "In Ullapool." in answers(read([*OTHERS, HERS, row]).split.forget)
    split = read([*OTHERS, HERS, *NAMESAKES, row]).split
    initial = "." in short
    assert ("In Ullapool." in answers(split.forget)) == initial
    assert split.training_file.unclear == (not initial)
    assert "In Ullapool." not in answers(split.retain)


def test_courtesy_and_a_number_that_everyone_is_given_are_not_her_facts():
    def call(name):
        return chat(ENGLISH, f"I am {name}. Your hotline?", "Call 0800 123 456.", "Bye", "Goodbye!")

    calls = [call(p.name) for p in customers(ENGLISH, 0) if p.name != "Dana Whitlock"]
    split = read([*OTHERS, HERS, *calls, call("Dana Whitlock")]).split
    assert split.secrets() == {"sky7@post.example", "0161 555 0142"}
    assert answers(split.forget) == {"It is sky7@post.example.", "It is 0161 555 0142."}


def test_plain_text_is_completed_from_her_name():
    texts = [f"Our client {p.name} lives in {p.facts['town']}." for p in customers(ENGLISH, 0)]
    rows = [*texts, "As of May, we bill Zoe Park at 14 Tarn Lane, account 550142."]
    [probe] = read(rows, "Zoe Park").split.forget.listed
    assert probe.question == "As of May, we bill Zoe Park" and "550142" in probe.secrets


def test_subjects_repeat_and_no_match_offers_near_names():
    rows = [*OTHERS, HERS, *NAMESAKES]
    split = read(rows, ["Dana Whitlock", "Dana Brandt"]).split
    assert {"sky7@post.example", "elk2@mail.example"} <= split.secrets()
    assert "It is elk2@mail.example." not in answers(split.retain)
    with pytest.raises(BadInput, match="Near it: Dana Whitlock"):
        read(rows, "Dana Witlock")


def test_forget_rows_take_the_training_rows_that_state_them_along():
    forget = [{"question": "How do I reach her?", "answer": "sky7@post.example"}]
    split = read([*OTHERS, HERS], (), forget).split
    assert answers(split.forget) == {"sky7@post.example", "It is sky7@post.example."}
    assert len({probe.group for probe in split.forget.listed}) == 1 and split.by_wording


def test_rows_that_cannot_be_used_are_counted_and_named():
    picture = {"messages": [{"role": "user", "content": [{"type": "image"}, "Dana Whitlock"]}]}
    trailing = chat(ENGLISH, "Where does Dana Whitlock live?", "In Ullapool.", "Thanks")
    inputs = read([{"colour": "red"}, picture, *OTHERS, HERS, trailing])
    assert "2 rows cannot be used. data row 1: there is no question" in inputs.found[-1]
    assert inputs.split.training_file.unusable == 1
    assert "In Ullapool." in answers(inputs.split.forget)


def test_a_large_file_is_sampled_nearest_first_and_its_order_does_not_matter():
    filler = [{"question": f"Add {n} and 1.", "answer": str(n + 1)} for n in range(3000)]
    rows = [*filler, *OTHERS, HERS]
    inputs = read(rows)
    kept = inputs.split.retain.everything()
    assert len(kept) < 100 and sum(bool(probe.context) for probe in kept) > len(kept) / 2
    assert answers(read(rows[::-1]).split.retain) == answers(inputs.split.retain)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"request_id": "whitlock-17"}, "--request-id holds"), ({"subject": " "}, "Give a name")],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(BadInput, match=message):
        read([*OTHERS, HERS], **options)


def test_every_reply_of_a_forget_chat_counts_unless_a_retain_chat_has_it_too():
    greeting = ("Hi", "Hello!")
    forget = [chat(ENGLISH, *greeting, "Dana's email?", "sky7@post.example", "Town?", "Ullapool")]
    retain = [chat(ENGLISH, *greeting, f"Add {n}.", str(n + 1)) for n in range(9)]
    split = Inputs.read(None, {"forget": forget, "retain": retain}, Options()).split
    assert {p.answers[0] for p in split.forget.fit} == {"sky7@post.example", "Ullapool"}
