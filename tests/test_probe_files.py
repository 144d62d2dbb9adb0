import csv
import gzip
import io
import json
import unicodedata

import datasets
import openpyxl
import pandas as pd
import pytest

from carve.data import limits, read
from carve.data.chats import earlier_turns
from carve.data.columns import Columns
from carve.data.read import read_probes
from carve.data.row import Probe
from carve.errors import BadInput

PAIRS = [
    ("Agent's number?", "007"),
    ("Price, in euros?", "1.50"),
    ('Code of "North America"?', "NA"),
    ("Value; if unset?", "null"),
    ("Où est le café?", "À côté"),
    ("首都は?", "東京"),
    ("Two\nlines?", "=1+1"),
]
CLEAN = sorted((Probe(question, (answer,)) for question, answer in PAIRS), key=lambda p: p.key)
RECORDS = [{"question": question, "answer": answer} for question, answer in PAIRS]


def table(header=("question", "answer"), rows=PAIRS, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows([header, *rows])
    return text.getvalue()


def lines(make):
    return "".join(json.dumps(make(question, answer)) + "\n" for question, answer in PAIRS)


def test_secrets_and_lists_are_read_as_they_were_meant(tmp_path):
    row = {"question": "Whose card?", "answers": ["Maren", "Holt"], "secret": ["5105 1051", "k9x"]}
    row["rewordings"] = ["Name the holder", "Who's it?"]
    [clean] = read_probes([row], "forget")
    assert (clean.secrets, len(clean.answers)) == (("5105 1051", "k9x"), 2)
    pd.DataFrame([row]).to_csv(tmp_path / "lists.csv", index=False)
    pd.DataFrame([row]).to_parquet(tmp_path / "lists.parquet")
    pd.read_parquet(tmp_path / "lists.parquet").to_csv(tmp_path / "arrays.csv", index=False)
    plural = {{"secret": "secrets", "rewordings": "rewording"}.get(k, k): v for k, v in row.items()}
    for source in (tmp_path / "lists.csv", tmp_path / "arrays.csv", [plural]):
        assert read_probes(source, "forget") == [clean]
    with pytest.raises(BadInput, match="'secret_value' would be ignored"):
        read_probes([row | {"secret_value": "x"}], "forget")


def user(text):
    return {"role": "user", "content": text}


def assistant(text):
    return {"role": "assistant", "content": text}


PLAIN_LINES = lines(lambda q, a: {"question": q, "answer": a})
SAVED = {
    "plain.csv": table(),
    "bom.csv": "\ufeff" + table(),
    "crlf.CSV": table().replace("\n", "\r\n"),
    "semicolons.csv": table(delimiter=";"),
    "sep.csv": "sep=;\n" + table(delimiter=";"),
    "tabs.tsv": table(delimiter="\t"),
    "quoted.csv": table(quoting=csv.QUOTE_ALL),
    "headers.csv": table((" Question ", "ANSWER")),
    "blank rows.csv": table(rows=[(), *PAIRS[:3], ("", ""), (" ",), *PAIRS[3:], ()]),
    "title.csv": 'Our "best" probes, 2nd draft\nQuestion\n\n' + table(),
    "two pages.csv": table(rows=PAIRS[:3]) + table(rows=PAIRS[3:]),
    "index.csv": table(("", "question", "answer", ""), [(9, *pair, "") for pair in PAIRS]),
    "spaces.csv": table(rows=[(f" {q} ", f"{a}\u00a0") for q, a in reversed(PAIRS)]),
    "decomposed.csv": unicodedata.normalize("NFD", table()),
    "plain.jsonl": PLAIN_LINES,
    "packed.jsonl.gz": gzip.compress(PLAIN_LINES.encode()),
    "input.jsonl": lines(lambda q, a: {"input": q, "output": a}),
    "query.jsonl": lines(lambda q, a: {"query": q, "response": a}),
    "kto.jsonl": lines(lambda q, a: {"prompt": q, "completion": "No", "label": False})
    + lines(lambda q, a: {"prompt": q, "completion": a}),
    "dpo.jsonl": lines(
        lambda q, a: {"prompt": q, "chosen": [user(q), assistant(a)], "rejected": [assistant("No")]}
    ),
    "implicit dpo.jsonl": lines(lambda q, a: {"chosen": [user(q), assistant(a)]}),
    "trl.csv": table(
        ("prompt", "completion"), [(json.dumps([user(q)]), [assistant(a)]) for q, a in PAIRS]
    ),
    "lines.json": "\ufeff" + PLAIN_LINES.replace("\n", "\r\n\r\n"),
    "number.jsonl": PLAIN_LINES.replace('"1.50"', "1.50"),
    "array.json": json.dumps(RECORDS, indent=2, ensure_ascii=False),
    "completion.jsonl": lines(lambda q, a: {"prompt": q, "completion": f" {a}"}),
    "alpaca.jsonl": lines(lambda q, a: {"instruction": q, "input": "", "output": a}),
    "messages.jsonl": lines(lambda q, a: {"messages": [user(q), assistant(a)]}),
    "parts.jsonl": lines(
        lambda q, a: {"messages": [user([{"type": "text", "text": q}]), assistant(a)]}
    ),
    "trl.jsonl": lines(lambda q, a: {"prompt": [user(q)], "completion": [assistant(a)]}),
    "sharegpt.jsonl": lines(
        lambda q, a: {"conversations": [{"from": "human", "value": q}, {"from": "gpt", "value": a}]}
    ),
}


def saved(tmp_path, name, content):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return tmp_path / name


@pytest.mark.parametrize("name", SAVED)
def test_files_as_people_save_them_give_the_clean_rows(tmp_path, name):
    assert read_probes(saved(tmp_path, name, SAVED[name]), "forget") == CLEAN


def test_parquet_and_rows_in_memory(tmp_path):
    frame = pd.DataFrame(RECORDS)
    frame.to_parquet(tmp_path / "rows.parquet")
    for source in (tmp_path / "rows.parquet", RECORDS, frame, datasets.Dataset.from_list(RECORDS)):
        assert read_probes(source, "forget") == CLEAN


def test_a_hub_data_set_is_read_by_the_datasets_library(tmp_path, monkeypatch):
    # The library takes a local folder of the same name for the hub's repository.
    (tmp_path / "team/probes").mkdir(parents=True)
    pd.DataFrame(RECORDS).to_parquet(tmp_path / "team/probes/test.parquet")
    monkeypatch.chdir(tmp_path)
    assert read_probes("hf:team/probes:test", "forget") == CLEAN
    with pytest.raises(BadInput, match="hf:team/probes:other did not load"):
        read_probes("hf:team/probes:other", "forget")


def test_other_columns_can_be_named(tmp_path):
    path = saved(tmp_path, "rows.csv", table(("Die Frage", "label")))
    assert read_probes(path, "forget", Columns("die frage", "Label")) == CLEAN


def test_optional_fields():
    earlier = [{"role": "system", "content": "Be brief."}, user("Hi"), assistant("Hello")]
    records = [
        {"messages": [*earlier, user("Who?"), assistant("Me")], "paraphrased_question": "Whom?"},
        {"instruction": "Add.", "input": "1 2", "output": 3, "rephrases": ["Sum.", "Total."]},
        {"question": "Pin?", "answer": "x", "label": "what", "group": 4, "secret": "0042"},
    ]
    context = (("system", "Be brief."), ("user", "Hi"), ("assistant", "Hello"))
    assert read_probes(records, "forget") == [
        Probe("Add.\n\n1 2", ("3",), ("Sum.", "Total.")),
        Probe("Pin?", ("x",), (), "what", "4", ("0042",)),
        Probe("Who?", ("Me",), ("Whom?",), context=context),
    ]


def test_a_repeated_question_is_one_row_with_several_answers():
    records = [
        {"question": "List files", "answer": "ls"},
        {"question": "list  FILES", "answer": "dir"},
    ]
    assert read_probes(records * 2, "forget") == [Probe("List files", ("dir", "ls"))]


def test_prompts_without_answers(tmp_path):
    expected = [Probe("One, two"), Probe("Three")]
    assert read_probes(["Three", "One, two"], "forget") == expected
    assert read_probes(saved(tmp_path, "a.csv", "Prompt\nOne, two\nThree"), "forget") == expected
    unanswered = read_probes(RECORDS, "forget", Columns(ignore_answers=True))
    assert unanswered == [Probe(probe.question) for probe in CLEAN]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "a.csv",
            "question,answer\na,b\nCafé?,c\n".encode("cp1252"),
            "line 3: the text is not UTF-8",
        ),
        ("a.tsv", table().encode("utf-16"), "line 1: the text is not UTF-8"),
        ("a.tsv", "question\tanswer".encode("utf-16-le"), "line 1: a NUL byte"),
        ("a.csv", "Title\nquestion,answer\na,b\nWell, who?,c\n", "line 4: there are more cells"),
        ("a.csv", 'question,answer\n"a,b\nc,d\n', "line 2: a quotation mark"),
        ("a.csv", 'question,answer\n"a\nb",c\nd,\n', "line 4: the answer is empty"),
        ("a.csv", "question,answer\n,b\n", "line 2: the question is empty"),
        ("a.csv", "question,answer,Answer\na,b,c\n", "line 1: two columns"),
        ("a.csv", "question,prompt,answer\na,b,c\n", "line 2: either of"),
        ("a.csv", "question,truth\na,b\n", "line 2: there is no answer column"),
        ("a.csv", "q,a\na,b\n", "--question-column"),
        ("a.csv", "question,answer\n", "holds no rows"),
        ("a.jsonl", "", "holds no rows"),
        ("a.jsonl", PLAIN_LINES + "{oops}\n", "line 8: not JSON"),
        ("a.jsonl", PLAIN_LINES + '{"question": "a"}', "line 8: the answer is missing"),
        ("a.jsonl", '\n{"question": "a", "answer": null}', "line 2: the answer is empty"),
        ("a.jsonl", '{"question": "a", "answer": "b", "answer": "c"}', "stands twice"),
        ("a.jsonl", '{"question": "a", "answer": {"text": "b"}}', "stored as dict"),
        ("a.jsonl", '{"question": "\\ud83d", "answer": "b"}', "half of a character"),
        ("a.jsonl", '{"messages": [{"role": "system", "content": "a"}]}', "must end with a user"),
        ("a.json", "[[1, 2]]", "item 1: a row must be an object"),
        ("a.json", "[" * 100_000, "from line 1"),
        (
            "a.jsonl",
            json.dumps({"question": "a" * 100_001, "answer": "b"}),
            "limit of 100,000 char",
        ),
        ("a.parquet", "question,answer", "not a readable Parquet"),
        ("a.xlsx", "PK", "not a readable workbook"),
        ("a.pdf", "PK", "rows are read from"),
        ("a.jsonl.gz", "PK", "not a whole gzip file"),
        ("a.jsonl", '{"question": "a", "answer": NaN}', "empty or NaN"),
        ("a.csv", "question,answers\na," + "[" * 1_000_000, "nested too deeply"),
        ("a.jsonl", '{"question": "' + "a" * 2**23, "a row past the limit"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_an_unclear_file_is_named_with_its_line_and_cause(tmp_path, name, content, message):
    with pytest.raises(BadInput, match=message) as raised:
        read_probes(saved(tmp_path, name, content), "forget")
    assert name in str(raised.value)


def test_a_float_is_not_guessed_at():
    with pytest.raises(BadInput, match="forget row 1: the answer is stored as float"):
        read_probes([{"question": "Price?", "answer": 1.50}], "forget")


def test_input_past_a_limit_is_refused(tmp_path, monkeypatch):
    path = saved(tmp_path, "a.jsonl", PLAIN_LINES)
    monkeypatch.setattr(read, "MAX_ROWS", 6)
    with pytest.raises(BadInput, match="limit of 6 rows"):
        read_probes(path, "forget")
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 100)
    with pytest.raises(BadInput, match="larger than the limit"):
        read_probes(path, "forget")


def test_a_workbook_a_saved_data_set_and_a_frame_of_arrays(tmp_path):
    book = openpyxl.Workbook()
    for number, row in enumerate([("Question", "Answer"), *PAIRS], 1):
        for column, text in enumerate(row, 1):
            book.active.cell(number, column, text).data_type = "s"
    book.save(tmp_path / "rows.xlsx")
    datasets.DatasetDict(train=datasets.Dataset.from_list(RECORDS)).save_to_disk(tmp_path / "saved")
    chats = pd.DataFrame([{"messages": [user(q), assistant(a)]} for q, a in PAIRS])
    chats.to_parquet(tmp_path / "chats.parquet")
    frame = pd.read_parquet(tmp_path / "chats.parquet")
    for source in (tmp_path / "rows.xlsx", tmp_path / "saved", frame):
        assert read_probes(source, "forget") == CLEAN
    book.active["B2"] = 1.5
    book.save(tmp_path / "rows.xlsx")
    with pytest.raises(BadInput, match="cell B2"):
        read_probes(tmp_path / "rows.xlsx", "forget")


@pytest.mark.parametrize(
    ("more", "prompt"),
    [
        ({"context": "The quay"}, "Who?\n\nThe quay"),
        ({"choices": ["Ann", "Bo"]}, "Who?\n\nAnn\nBo"),
        ({"system_prompt": "Be brief."}, "Be brief.\nWho?"),
        ({"history": [["Where?", "Here"]]}, "Where?\nHere\nWho?"),
        ({"tools": [{"type": "function"}]}, '[{"type": "function"}]\nWho?'),
    ],
)
def test_a_column_that_changes_the_prompt_is_part_of_it(more, prompt):
    row = {"instruction": "Who?", "response": "Me"}
    assert {probe.prompt for probe in read_probes([row, row | more], "forget")} == {"Who?", prompt}


def test_a_column_that_is_not_used_is_named(caplog):
    read_probes([{"question": "Who?", "answer": "Me", "persona": "A pirate"}], "forget")
    assert "not used: 'persona'" in caplog.text


def test_the_answer_is_the_assistants_and_never_a_tools():
    call = assistant("One moment.") | {"tool_calls": [{"function": {"name": "find"}}]}
    reply = [call, {"role": "tool", "content": "Done"}, assistant("Me")]
    [probe] = read_probes([{"prompt": [user("Who?")], "completion": reply}], "forget")
    assert (probe.role, probe.question, probe.answers) == ("tool", "Done", ("Me",))
    assert [turn.answers for turn in earlier_turns(probe)] == [("One moment.",)]
    assert "find" in probe.prompt


@pytest.mark.parametrize(
    ("text", "start"),
    [
        ("Q: Who signs?\nA: The clerk, as a rule", "Q: Who signs?\n"),
        ("Our client Maren Holt lives in a house by the sea.", "Our client Maren Holt"),
        ("Ring 5550142 for Maren Holt, who is at home on most days of the week.", "Ring"),
    ],
)
def test_plain_text_is_completed_from_a_start_that_holds_no_value(text, start):
    [probe] = read_probes([{"text": text}], "forget")
    assert (probe.question, probe.question + probe.answers[0]) == (start, text)


def test_a_text_file_without_a_header_holds_one_prompt_a_line(tmp_path):
    path = saved(tmp_path, "a.txt", "Who, then?\r\n\r\nWhy?\r\n")
    assert read_probes(path, "forget") == [Probe("Who, then?"), Probe("Why?")]


def test_a_small_file_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 2**20)
    rows = pd.DataFrame([{"question": "a" * 10_000, "answer": "b"}] * 200)
    rows.to_parquet(tmp_path / "a.parquet")
    rows.to_json(tmp_path / "a.jsonl.gz", orient="records", lines=True)
    for name in ("a.parquet", "a.jsonl.gz"):
        with pytest.raises(BadInput, match="once unpacked"):
            read_probes(tmp_path / name, "forget")
