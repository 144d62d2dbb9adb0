"""Make a probe of one record, in any of the usual layouts."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

from carve.data.cells import holds_messages, listed, text_of
from carve.data.chats import as_json, completion, turns_of
from carve.data.limits import MAX_ROW_CHARACTERS
from carve.data.reasoning import after_reasoning
from carve.data.row import TOOL_CALLS, TOOLS, Probe, Turn
from carve.data.tables import column_name
from carve.errors import BadInput

QUESTIONS = ("question", "prompt", "instruction", "messages", "conversations")
LESSER_QUESTIONS = ("query", "input", "chosen", "text")
"""The first of these is the question, in a row that has none of the above."""
ANSWERS = ("answer", "answers", "completion", "output", "response", "chosen")
SYSTEM = ("system", "system_prompt")
ADDED = ("input", "context", "choices", "options")
"""These follow the question."""
REWORDINGS = (
    *("rewordings", "rewording", "rephrases", "rephrase"),
    *("paraphrased_questions", "paraphrased_question"),
)
SECRETS = ("secret", "secrets")
EXTRAS = (*SYSTEM, *ADDED, "history", "tools", "label", "group", "rejected", *SECRETS, *REWORDINGS)


class Rejected(BadInput):
    """A reply that the adapter was trained not to give."""


@dataclass(frozen=True)
class Columns:
    """Names of columns, where they are not among the usual ones."""

    question: str | None = None
    answer: str | None = None
    ignore_answers: bool = False


def question_columns(columns: Columns) -> tuple[str, ...]:
    return (column_name(columns.question),) if columns.question else (*QUESTIONS, *LESSER_QUESTIONS)


def answer_columns(columns: Columns) -> tuple[str, ...]:
    return (column_name(columns.answer),) if columns.answer else ANSWERS


def known_columns(columns: Columns) -> tuple[str, ...]:
    return (*question_columns(columns), *answer_columns(columns), *EXTRAS)


def unused_columns(record: Any, columns: Columns) -> set[str]:
    names = {column_name(str(name)) for name in record} if isinstance(record, Mapping) else set()
    return names - {*known_columns(columns), "id", ""}


def to_probe(record: Any, origin: str, columns: Columns) -> Probe:
    try:
        probe = _to_probe({"question": record} if isinstance(record, str) else record, columns)
        if sum(map(len, (probe.prompt, *probe.answers, *probe.rewordings))) > MAX_ROW_CHARACTERS:
            raise BadInput(
                f"the row is longer than the limit of {MAX_ROW_CHARACTERS:,} characters."
            )
    except BadInput as error:
        raise type(error)(f"{origin}: {error}") from None
    return replace(probe, origin=origin)


def _to_probe(record: Any, columns: Columns) -> Probe:
    if not isinstance(record, Mapping):
        raise BadInput("a row must be an object with a question.")
    cells = {column_name(str(name)): value for name, value in record.items()}
    if len(cells) < len(record):
        raise BadInput("two keys differ only in case or spacing.")
    asking = _question_column(cells, columns)
    answering = None
    if not columns.ignore_answers:
        answering = _one_of(answer_columns(columns), cells.keys() - {asking}, "--answer-column")
    label = "" if answering == "label" else text_of(cells.get("label"), "label", exact=False)
    if (asking, answering, label.casefold()) == ("prompt", "completion", "false"):
        raise Rejected("its label is false, so the adapter was trained against this reply.")

    if asking == "text" and answering is None and not columns.ignore_answers:
        probe = completion(text_of(cells[asking], "text"))
    else:
        probe = _asked(cells, asking, answering)
    if columns.ignore_answers:
        probe = replace(probe, answers=())
    elif not probe.answers and answering is None:
        _check_no_answer_is_hidden(cells, columns)
    elif not any(probe.answers):
        raise BadInput("the answer is empty or NaN. Fill it in, or remove the row.")
    _check_no_secret_is_dropped(cells, columns)
    return replace(
        probe,
        rewordings=_gathered(cells, REWORDINGS, "rewording"),
        label=label,
        group=text_of(cells.get("group"), "group", exact=False),
        secrets=_gathered(cells, SECRETS, "secret"),
    )


def _question_column(cells: Mapping[str, Any], columns: Columns) -> str:
    if columns.question:
        found = _one_of(question_columns(columns), cells, "--question-column")
    else:
        lesser = next((name for name in LESSER_QUESTIONS if name in cells), None)
        found = _one_of(QUESTIONS, cells, "--question-column") or lesser
    if found is None:
        raise BadInput(
            f"there is no question column among {_quoted(cells)}. Name it with --question-column."
        )
    return found


def _asked(cells: Mapping[str, Any], asking: str, answering: str | None) -> Probe:
    if asking in ("messages", "conversations") or holds_messages(cells[asking]):
        turns = turns_of(_list(cells[asking], asking))
    else:
        # A final line break belongs to the prompt of a model without a chat template.
        question = text_of(cells[asking], "question", keep_line_breaks=asking == "prompt")
        added = ("\n".join(_gathered_text(cells, name)) for name in ADDED if name != asking)
        turns = [("user", "\n\n".join([question, *filter(None, added)]) if question else "")]

    answers = None
    if answering is not None:
        value = cells[answering]
        value = listed(value) if answering == "answers" or holds_messages(value) else value
        if isinstance(value, list) and value and all(isinstance(v, Mapping) for v in value):
            reply = turns_of(value)
            # A preference pair may repeat the prompt.
            turns = reply if reply[0][0] in ("system", "user") else turns + reply
        else:
            answers = _texts(value, "answer")
    if turns[-1:] and turns[-1][0] == TOOL_CALLS:
        turns.pop()
    if turns[-1:] and turns[-1][0] == "assistant":
        said = turns.pop()[1]
        answers = (said,) if answers is None else answers
    if not turns or turns[-1][0] not in ("user", "tool"):
        raise BadInput("the messages must end with a user's turn, or with the reply to one.")
    role, question = turns.pop()
    if not question.strip():
        raise BadInput("the question is empty.")
    # What follows the reasoning is an answer by itself, as when the model is told not to think.
    answers = tuple(dict.fromkeys(f for a in answers or () for f in (a, after_reasoning(a) or a)))
    return Probe(question, answers, context=(*_opening(cells), *turns), role=role)


def _opening(cells: Mapping[str, Any]) -> list[Turn]:
    turns = [(TOOLS, as_json(tools))] if (tools := _list(cells.get("tools"), "tools")) else []
    turns += [("system", text) for name in SYSTEM if (text := text_of(cells.get(name), name))]
    for earlier in _list(cells.get("history"), "history"):
        if isinstance(earlier, Mapping):
            turns += turns_of([earlier])
        elif len(pair := _list(earlier, "history")) == 2:
            turns += zip(("user", "assistant"), (text_of(t, "history") for t in pair), strict=True)
        else:
            raise BadInput("the history must list pairs of a question and a reply.")
    return turns


def _list(value: Any, name: str) -> list[Any]:
    if isinstance(value := listed(value), list | tuple):
        return list(value)
    if text_of(value, name):
        raise BadInput(f"{name} must be a list.")
    return []


def _gathered_text(cells: Mapping[str, Any], name: str) -> tuple[str, ...]:
    value = cells.get(name)
    plain = isinstance(value, str) and name in ("input", "context")
    return _texts(value if plain else listed(value), name)


def _one_of(names: tuple[str, ...], cells: Collection[str], option: str) -> str | None:
    present = [name for name in names if name in cells]
    if len(present) > 1:
        raise BadInput(f"either of {_quoted(present)} could be meant. Choose with {option}.")
    return present[0] if present else None


def _check_no_answer_is_hidden(cells: Mapping[str, Any], columns: Columns) -> None:
    """Overlooking an answer column would silently give the weaker, prompts-only verdict."""
    if columns.answer or set(cells) - {*known_columns(columns), "id"}:
        raise BadInput(
            f"there is no answer column among {_quoted(cells)}. Name it with --answer-column, or "
            "pass --no-answers if these are prompts only."
        )


def _check_no_secret_is_dropped(cells: Mapping[str, Any], columns: Columns) -> None:
    """Nothing would look for it, and the verdict would not say so."""
    for name in cells:
        if re.search(r"(^|\W|_)secrets?($|\W|_|\d)", name) and name not in known_columns(columns):
            raise BadInput(
                f"the column {name[:40]!r} would be ignored. List all secrets under 'secret', or "
                "give this column another name."
            )


def _gathered(cells: Mapping[str, Any], names: tuple[str, ...], what: str) -> tuple[str, ...]:
    return tuple(text for name in names for text in _texts(listed(cells.get(name)), what))


def _quoted(names: Any) -> str:
    return ", ".join(repr(name[:40]) for name in list(names)[:12])


def _texts(value: Any, what: str) -> tuple[str, ...]:
    items = value if isinstance(value, list | tuple) else [value]
    return tuple(dict.fromkeys(filter(None, (text_of(item, what) for item in items))))
