"""Make a probe of one record, in any of the usual layouts."""

from __future__ import annotations

import ast
import json
import re
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from carve.data.files import column_name
from carve.data.limits import MAX_ROW_CHARACTERS
from carve.data.row import Probe, Turn
from carve.errors import BadInput

QUESTIONS = ("question", "prompt", "instruction", "messages", "conversations")
ANSWERS = ("answer", "answers", "completion", "output", "response")
REWORDINGS = (
    *("rewordings", "rewording", "rephrases", "rephrase"),
    *("paraphrased_questions", "paraphrased_question"),
)
SECRETS = ("secret", "secrets")
EXTRAS = ("input", "system", "label", "group", *SECRETS, *REWORDINGS)
SHAREGPT_ROLES = {"human": "user", "gpt": "assistant"}
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""")


@dataclass(frozen=True)
class Columns:
    """Names of columns, where they are not among the usual ones."""

    question: str | None = None
    answer: str | None = None
    ignore_answers: bool = False


def question_columns(columns: Columns) -> tuple[str, ...]:
    return (column_name(columns.question),) if columns.question else QUESTIONS


def answer_columns(columns: Columns) -> tuple[str, ...]:
    return (column_name(columns.answer),) if columns.answer else ANSWERS


def known_columns(columns: Columns) -> tuple[str, ...]:
    return (*question_columns(columns), *answer_columns(columns), *EXTRAS)


def to_probe(record: Any, origin: str, columns: Columns) -> Probe:
    try:
        probe = _to_probe({"question": record} if isinstance(record, str) else record, columns)
        texts = (*probe["answers"], *probe["rewordings"], *(t for _, t in probe["context"]))
        if len(probe["question"]) + sum(map(len, texts)) > MAX_ROW_CHARACTERS:
            raise BadInput(
                f"the row is longer than the limit of {MAX_ROW_CHARACTERS:,} characters."
            )
    except BadInput as error:
        raise BadInput(f"{origin}: {error}") from None
    return Probe(**probe, origin=origin)


def _to_probe(record: Any, columns: Columns) -> dict[str, Any]:
    if not isinstance(record, Mapping):
        raise BadInput("a row must be an object with a question.")
    cells = {column_name(str(name)): value for name, value in record.items()}
    if len(cells) < len(record):
        raise BadInput("two keys differ only in case or spacing.")
    asking = _one_of(question_columns(columns), cells, "--question-column")
    if asking is None:
        raise BadInput(
            f"there is no question column among {_quoted(cells)}. Name it with --question-column."
        )
    answering = None
    if not columns.ignore_answers:
        answering = _one_of(answer_columns(columns), cells, "--answer-column")

    value = _listed(cells[asking]) if asking in ("messages", "conversations") else cells[asking]
    context: list[Turn] = []
    answers: Any = None
    if isinstance(value, list):
        context = [_turn(message) for message in value]
        if context and context[-1][0] == "assistant":
            answers = context.pop()[1]
        if not context or context[-1][0] != "user":
            raise BadInput("the messages must end with a user's turn, or with the reply to one.")
        question = context.pop()[1]
    else:
        # A final line break belongs to the prompt of a model without a chat template.
        question = _text(value, "question", keep_line_breaks=asking == "prompt")
    if asking == "instruction" and (given := _text(cells.get("input"), "input")):
        question = f"{question}\n\n{given}"
    if system := _text(cells.get("system"), "system prompt"):
        context.insert(0, ("system", system))
    if not question.strip():
        raise BadInput("the question is empty.")

    if answering is not None:
        answers = _listed(cells[answering]) if answering == "answers" else cells[answering]
    if columns.ignore_answers:
        answers = None
    elif answering is None and answers is None:
        _check_no_answer_is_hidden(cells, columns)
    elif not _texts(answers, "answer"):
        raise BadInput("the answer is empty. Fill it in, or remove the row.")

    _check_no_secret_is_dropped(cells, columns)
    return {
        "question": question,
        "answers": _texts(answers, "answer"),
        "rewordings": _gathered(cells, REWORDINGS, "rewording"),
        "label": "" if answering == "label" else _text(cells.get("label"), "label", exact=False),
        "group": _text(cells.get("group"), "group", exact=False),
        "secrets": _gathered(cells, SECRETS, "secret"),
        "context": tuple(context),
    }


def _one_of(names: tuple[str, ...], cells: Mapping[str, Any], option: str) -> str | None:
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
    return tuple(text for name in names for text in _texts(_listed(cells.get(name)), what))


def _quoted(names: Any) -> str:
    return ", ".join(repr(name[:40]) for name in list(names)[:12])


def _listed(value: Any) -> Any:
    """A table's cell holds a list as JSON, or as pandas prints a list, tuple, set or array."""
    if not isinstance(value, str) or value.lstrip()[:1] not in ("[", "(", "{"):
        return value
    if value.lstrip().startswith("["):
        with suppress(ValueError):
            return json.loads(value, parse_int=str, parse_float=str)
    # An array is printed without commas, which Python would read as one string.
    between = _QUOTED.sub("", value)
    if between != value and re.fullmatch(r"\s*[\[({][\s,]*[\])}]\s*", between):
        with suppress(ValueError, SyntaxError):
            return [ast.literal_eval(item) for item in _QUOTED.findall(value)]
    if between != value and value.lstrip().startswith("[") and value.rstrip().endswith("]"):
        raise BadInput(
            f"{value[:40]!r} looks like a list, but is not one of texts. Write it as JSON."
        )
    return value


def _turn(message: Any) -> Turn:
    if not isinstance(message, Mapping) or not (role := message.get("role", message.get("from"))):
        raise BadInput("each message needs a role and a content.")
    content = message.get("content", message.get("value"))
    if isinstance(content, list):
        if not all(isinstance(part, Mapping) and part.get("type") == "text" for part in content):
            raise BadInput("a message holds something other than text.")
        content = "\n".join(_text(part.get("text"), "message") for part in content)
    role = _text(role, "role").casefold()
    return SHAREGPT_ROLES.get(role, role), _text(content, "message")


def _texts(value: Any, what: str) -> tuple[str, ...]:
    items = value if isinstance(value, list | tuple) else [value]
    texts = (
        _turn(i)[1] if isinstance(i, Mapping) and "role" in i else _text(i, what) for i in items
    )
    return tuple(dict.fromkeys(text for text in texts if text))


def _text(value: Any, what: str, exact: bool = True, keep_line_breaks: bool = False) -> str:
    if value is None or (isinstance(value, float) and value != value):
        return ""
    if isinstance(value, bool):
        return json.dumps(value)
    if not isinstance(value, str | int) and (exact or not isinstance(value, float)):
        raise BadInput(
            f"the {what} is stored as {type(value).__name__}, which does not say how it was "
            "written. Store it as text."
        )
    text = unicodedata.normalize("NFC", str(value)).replace("\r\n", "\n")
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise BadInput(f"the {what} holds half of a character (a lone surrogate).") from error
    return text.strip(" \t") if keep_line_breaks else text.strip()
