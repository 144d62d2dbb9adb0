"""Turns of a chat, and plain text as a start and its completion."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import regex

from carve.data.cells import listed, text_of
from carve.data.row import PLAIN, TOOL_CALLS, Probe, Turn
from carve.data.words import words
from carve.errors import BadInput

SHAREGPT_ROLES = {"human": "user", "gpt": "assistant"}
_OPENING = regex.compile(r"[^\n]*\n|.*?\p{Lu}\w+ \p{Lu}[\w'’-]+")
_VALUE = regex.compile(r"[\x21-\x7e]*[\d@]")


def turns_of(messages: Iterable[Any]) -> list[Turn]:
    turns = []
    for message in messages:
        if not isinstance(message, Mapping) or not (
            role := message.get("role", message.get("from"))
        ):
            raise BadInput("each message needs a role and a content.")
        content = message.get("content", message.get("value"))
        if not isinstance(content, str) and isinstance(parts := listed(content), list):
            if not all(isinstance(part, Mapping) and part.get("type") == "text" for part in parts):
                raise BadInput("a message holds something other than text.")
            content = "\n".join(text_of(part.get("text"), "message") for part in parts)
        role = text_of(role, "role").casefold()
        text = text_of(content, "message")
        if thought := text_of(
            message.get("reasoning_content", message.get("thinking")), "reasoning"
        ):
            text = f"<think>\n{thought}\n</think>\n\n{text}"
        turns.append((SHAREGPT_ROLES.get(role, role), text))
        if calls := listed(message.get("tool_calls")):
            turns.append((TOOL_CALLS, as_json(calls)))
    return turns


def as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=lambda part: listed(part) or str(part))


def earlier_turns(probe: Probe) -> list[Probe]:
    """Each of the assistant's replies in the row's context, as a row of its own."""
    turns = probe.context
    return [
        Probe(
            turns[at - 1][1],
            (text,),
            context=turns[: at - 1],
            role=turns[at - 1][0],
            origin=probe.origin,
        )
        for at, (role, text) in enumerate(turns)
        if at and role == "assistant" and text and turns[at - 1][0] in ("user", "tool")
    ]


def completion(text: str, after: int | None = None) -> Probe:
    """The start runs to `after`, else to a line's end or a name, else for a quarter of the words.

    It holds no number or address, since only the rest can be removed.
    """
    said = words(text)
    if len(said) < 2:
        raise BadInput("the text is too short to be completed from its start.")
    opening = _OPENING.match(text)
    end = after or (opening.end() if opening else len(text))
    if end > said[-1].start or (not after and end > 0.6 * len(text)):
        end = said[len(said) // 4].end
    if value := _VALUE.search(text, said[0].end, end):
        end = max(len(text[: value.start()].rstrip(" ")), said[0].end)
    return Probe(text[:end], (text[end:],), mode=PLAIN)


def restarted(probe: Probe, after: int) -> Probe:
    made = completion(probe.question + probe.answers[0], after)
    return replace(probe, question=made.question, answers=made.answers)
