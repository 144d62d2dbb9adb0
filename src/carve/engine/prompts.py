"""The prompts that a chat template serves."""

import inspect
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any

from jinja2 import Environment, TemplateError

from carve.data.reasoning import closing, open_tag
from carve.data.row import TOOL_CALLS, TOOLS, Turn

# Some templates print today's date. A fixed one makes a verdict repeatable.
TEMPLATE_DATE = date(2024, 7, 26)
MARK = "CARVEMARK"
SAMPLE: tuple[Turn, ...] = (("user", "?"),)


@dataclass(frozen=True)
class ChatFormat:
    template: str
    switches: dict[str, Any] = field(default_factory=dict)
    lead: str = ""
    """What a finished turn has between the prompt and the answer."""
    dropped: str = ""
    """What the prompt ends with, and a finished turn lacks."""
    in_parts: bool = False
    """The template wants each content as a list of parts."""

    @classmethod
    def of(cls, template: str, tokenizer: Any) -> ChatFormat:
        call = r"""strftime_now\(\s*(["'])(.*?)\1\s*\)"""
        plain = cls(re.sub(call, lambda m: json.dumps(TEMPLATE_DATE.strftime(m[2])), template))
        for candidate in (plain, replace(plain, in_parts=True)):
            with suppress(TemplateError, TypeError):
                if MARK in candidate.render(tokenizer, (("user", MARK),)):
                    return candidate
        return plain

    def render(self, tokenizer: Any, turns: tuple[Turn, ...], opened: bool = True) -> str:
        messages: list[dict[str, Any]] = []
        for role, text in turns:
            if role == TOOL_CALLS:
                messages[-1]["tool_calls"] = json.loads(text)
            elif role != TOOLS:
                content = [{"type": "text", "text": text}] if self.in_parts else text
                messages.append({"role": role, "content": content})
        text = tokenizer.apply_chat_template(
            messages,
            tools=next((json.loads(text) for role, text in turns if role == TOOLS), None),
            add_generation_prompt=opened,
            tokenize=False,
            chat_template=self.template,
            **self.switches,
        )
        return text.removesuffix(self.dropped) + self.lead if opened else text


def templates_of(tokenizer: Any) -> dict[str, str]:
    found = tokenizer.chat_template or {}
    return dict(found) if isinstance(found, Mapping) else {"default": found}


def other_formats(
    tokenizer: Any, templates: Mapping[str, str], usual: ChatFormat | None
) -> dict[str, ChatFormat]:
    """Each template under each of its switches, such as thinking, where that changes the prompt."""
    known = {usual.render(tokenizer, SAMPLE): usual} if usual else {}
    found = {}
    for name, template in templates.items():
        plain = ChatFormat.of(template, tokenizer)
        for switches in _switches(tokenizer, template):
            candidate = replace(plain, switches=switches)
            with suppress(TemplateError, TypeError, ValueError):  # That name is no switch.
                prompt = candidate.render(tokenizer, SAMPLE)
                if any(v in (True, False) and str(v) in prompt for v in switches.values()):
                    continue
                title = f"{name} template" + "".join(f", {k}={v}" for k, v in switches.items())
                served = {title: candidate}
                if tag := open_tag(prompt):
                    served[f"{title}, reasoning skipped"] = replace(candidate, lead=closing(tag))
                for key, each in served.items():
                    if known.setdefault(prompt + each.lead, each) is each:
                        found[key] = each
    return found


def _switches(tokenizer: Any, template: str) -> Iterator[dict[str, Any]]:
    yield {}
    names = {text for _, kind, text in Environment().lex(template) if kind == "name"}
    given = {*inspect.signature(tokenizer.apply_chat_template).parameters, "messages"}
    for name in sorted(names - given - set(tokenizer.SPECIAL_TOKENS_ATTRIBUTES)):
        for value in ("low", "medium", "high") if "effort" in name else (True, False):
            yield {name: value}
