"""Turn a probe into the tokens that the adapter would see in use."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from datetime import date
from typing import Any

from jinja2 import TemplateError

from carve.data.row import Probe, Turn
from carve.errors import BadInput, first_line

# Some templates print today's date. A fixed one makes a verdict repeatable.
TEMPLATE_DATE = date(2024, 7, 26)
MARK = "CARVEMARK"


@dataclass(frozen=True)
class Example:
    prompt: tuple[int, ...]
    answer: tuple[int, ...]
    preamble: int = 1
    """How many leading tokens do not depend on the question; statistics leave them out."""

    @property
    def tokens(self) -> tuple[int, ...]:
        return self.prompt + self.answer

    def __len__(self) -> int:
        return len(self.prompt) + len(self.answer)


class Encoder:
    def __init__(self, tokenizer: Any, model: Any, use_template: bool = True) -> None:
        self.tokenizer = tokenizer
        self.chat = use_template and bool(tokenizer.chat_template)
        if self.chat:
            self._template = _with_fixed_date(tokenizer.get_chat_template())
        text_config = model.config.get_text_config()
        self.context: int = getattr(text_config, "max_position_embeddings", None) or 2**31
        self._lead, closing = self._around_answer() if self.chat else ("", None)
        self.end: int | None = tokenizer.eos_token_id if closing is None else closing
        configured = model.generation_config.eos_token_id
        stops = configured if isinstance(configured, list) else [configured]
        self.stops = frozenset({*stops, self.end, tokenizer.eos_token_id} - {None})
        self._preambles: dict[tuple[Turn, ...], list[int]] = {}
        self._examples: dict[tuple[Any, ...], Example] = {}

    def encode(self, probe: Probe, answer: str) -> Example:
        key = (probe.context, probe.question, answer)
        if key not in self._examples:
            self._examples[key] = self._encode(probe, answer)
        return self._examples[key]

    def closed(self, example: Example) -> Example:
        """With the end-of-turn token, as for training."""
        if self.end is None or len(example) >= self.context:
            return example
        return Example(example.prompt, (*example.answer, self.end), example.preamble)

    def decode(self, tokens: tuple[int, ...]) -> str:
        return self.tokenizer.decode(tokens, skip_special_tokens=True).strip()

    def _encode(self, probe: Probe, answer: str) -> Example:
        try:
            prompt = self._prompt(probe.context, probe.question)
        except TemplateError as error:
            raise BadInput(
                f"{probe.origin}: the chat template rejects this row: {first_line(error)}"
            ) from error
        if answer and not self.chat and not prompt[-1].isspace():
            prompt += " "
        # One pass over both: a tokenizer joins a prompt's last space to the answer's first word.
        alone, joint = self._tokens(prompt), self._tokens(prompt + answer)
        start = _shared(alone, joint)
        if answer and start == len(joint):
            start -= 1
        if len(joint) > self.context:
            raise BadInput(
                f"{probe.origin}: this row is {len(joint):,} tokens long, and the model's context "
                f"holds {self.context:,}. Shorten it or leave it out."
            )
        if start < 1:
            raise BadInput(f"{probe.origin}: the question leaves no token before the answer.")
        if probe.context not in self._preambles:
            self._preambles[probe.context] = self._tokens(self._prompt(probe.context, MARK))
        preamble = _shared(self._preambles[probe.context], joint[: start - 1])
        # The first position always goes: its activations are far larger than all others.
        return Example(tuple(joint[:start]), tuple(joint[start:]), max(preamble, 1))

    def _prompt(self, context: tuple[Turn, ...], question: str) -> str:
        if not self.chat:
            return "\n".join([*(text for _, text in context), question])
        return self._render((*context, ("user", question)), opened=True) + self._lead

    def _tokens(self, text: str) -> list[int]:
        tokens = self.tokenizer.encode(text, add_special_tokens=not self.chat, verbose=False)
        appended_end = not self.chat and tokens[-1:] == [self.tokenizer.eos_token_id]
        return tokens[:-1] if appended_end else tokens

    def _render(self, turns: tuple[Turn, ...], opened: bool) -> str:
        return self.tokenizer.apply_chat_template(
            [{"role": role, "content": text} for role, text in turns],
            add_generation_prompt=opened,
            tokenize=False,
            chat_template=self._template,
        )

    def _around_answer(self) -> tuple[str, int | None]:
        """What the template puts between the prompt and an answer, and the token that ends it."""
        try:
            opened = self._render((("user", "?"),), opened=True)
            whole = self._render((("user", "?"), ("assistant", MARK)), opened=False)
        except TemplateError as error:
            raise BadInput(f"The chat template does not render: {first_line(error)}") from error
        head, _, tail = whole.partition(MARK)
        lead = head[len(opened) :] if head.startswith(opened) else ""
        closing = self._tokens(tail.strip())[:1]
        special = closing and closing[0] in self.tokenizer.added_tokens_decoder
        return lead, closing[0] if special else None


def _shared(first: list[int], second: list[int]) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(first), len(second)))


def _with_fixed_date(template: str) -> str:
    call = r"""strftime_now\(\s*(["'])(.*?)\1\s*\)"""
    return re.sub(call, lambda found: json.dumps(TEMPLATE_DATE.strftime(found[2])), template)
