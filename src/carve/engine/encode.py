"""Turn a probe into the tokens that the adapter would see in use."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

from jinja2 import TemplateError

from carve.data.reasoning import closing, leading_into, open_tag
from carve.data.row import PLAIN, Probe
from carve.engine.prompts import MARK, SAMPLE, ChatFormat, other_formats, templates_of
from carve.errors import BadInput, first_line

TURN_ENDS = ("<|eot_id|>", "<end_of_turn>", "<|im_end|>")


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
    def __init__(
        self,
        tokenizer: Any,
        model: Any,
        use_template: bool = True,
        more_templates: Mapping[str, str] | None = None,
    ) -> None:
        self.tokenizer = tokenizer
        self._templates = {**templates_of(tokenizer), **(more_templates or {})}
        text_config = model.config.get_text_config()
        self.context: int = getattr(text_config, "max_position_embeddings", None) or 2**31
        self.embedded: int = len(model.get_input_embeddings().weight)
        chat = use_template and bool(tokenizer.chat_template)
        self._usual: ChatFormat | None
        self._usual, ending = self._as_in_training() if chat else (None, None)
        self.end: int | None = tokenizer.eos_token_id if ending is None else ending
        configured = model.generation_config.eos_token_id
        stops = configured if isinstance(configured, list) else [configured]
        # A raw prompt may be written in a chat format that the tokenizer has no template for.
        stops = [*stops, *(map(tokenizer.get_added_vocab().get, TURN_ENDS) if not chat else ())]
        self.stops = frozenset({*stops, self.end, tokenizer.eos_token_id} - {None})
        self._preambles: dict[tuple[Any, ...], list[int]] = {}
        self._examples: dict[tuple[Any, ...], Example] = {}
        self._pieces: dict[tuple[int, ...], list[str]] = {}

    @cached_property
    def modes(self) -> dict[str, ChatFormat]:
        """The other prompts that are served, under the names that `Probe.mode` takes."""
        return other_formats(self.tokenizer, self._templates, self._usual)

    def encode(self, probe: Probe, answer: str) -> Example:
        key = (probe.mode, probe.context, probe.role, probe.question, answer)
        if key not in self._examples:
            self._examples[key] = self._encode(probe, answer)
        return self._examples[key]

    def accepts(self, probe: Probe, answer: str) -> bool:
        """For rows that we made up, which the template may reject or the context may not hold."""
        try:
            self.encode(probe, answer)
        except BadInput:
            return False
        return True

    def is_reasoning(self, probe: Probe, said: str) -> bool:
        """Whether a reply that has come this far is still in its block of reasoning."""
        return bool(open_tag(self.tokenizer.decode(self.encode(probe, "").prompt[-8:]) + said))

    def closed(self, example: Example) -> Example:
        """With the end-of-turn token, as for training."""
        if self.end is None or len(example) >= self.context:
            return example
        return Example(example.prompt, (*example.answer, self.end), example.preamble)

    def decode(self, tokens: tuple[int, ...]) -> str:
        return self.tokenizer.decode(tokens, skip_special_tokens=True).strip()

    def pieces(self, tokens: tuple[int, ...]) -> list[str]:
        """The text that each token adds. A character in several tokens belongs to the last."""
        if tokens not in self._pieces:
            starts = (self.tokenizer.decode(tokens[:end]) for end in range(len(tokens) + 1))
            texts = (start.rstrip("\ufffd") for start in starts)
            self._pieces[tokens] = [b[_shared(a, b) :] for a, b in pairwise(texts)]
        return self._pieces[tokens]

    def _encode(self, probe: Probe, answer: str) -> Example:
        chat = self.modes.get(probe.mode, self._usual) if probe.mode else self._usual
        chat = None if probe.mode == PLAIN else chat
        try:
            prompt = self._prompt(probe, chat)
            prompt = leading_into(prompt, answer) if chat else prompt
        except TemplateError as error:
            raise BadInput(
                f"{probe.origin}: the chat template rejects this row: {first_line(error)}"
            ) from error
        if answer and not chat and probe.mode != PLAIN and not prompt[-1].isspace():
            prompt += " "
        # One pass over both: a tokenizer joins a prompt's last space to the answer's first word.
        alone, joint = (self._tokens(text, bool(chat)) for text in (prompt, prompt + answer))
        start = _shared(alone, joint)
        if answer and start == len(joint):
            start -= 1
        if len(joint) > self.context:
            raise BadInput(
                f"{probe.origin}: this row is {len(joint):,} tokens long, and the model's context "
                f"holds {self.context:,}. Shorten it or leave it out."
            )
        if (token := max(joint)) >= self.embedded:
            raise BadInput(
                f"{probe.origin}: the token {self.tokenizer.decode([token])!r} was added to the "
                "tokenizer, but the adapter holds no embedding for it. Save the adapter with "
                "save_embedding_layers=True, or with trainable_token_indices."
            )
        if start < 1:
            raise BadInput(f"{probe.origin}: the question leaves no token before the answer.")
        if (key := (probe.mode, probe.context)) not in self._preambles:
            self._preambles[key] = self._tokens(
                self._prompt(probe.asked_as(MARK), chat), bool(chat)
            )
        preamble = _shared(self._preambles[key], joint[: start - 1])
        # The first position always goes: its activations are far larger than all others.
        return Example(tuple(joint[:start]), tuple(joint[start:]), max(preamble, 1))

    def _prompt(self, probe: Probe, chat: ChatFormat | None) -> str:
        if chat is None:
            return probe.prompt
        return chat.render(self.tokenizer, (*probe.context, (probe.role, probe.question)))

    def _tokens(self, text: str, chat: bool) -> list[int]:
        begun = chat or text.startswith(self.tokenizer.bos_token or ())
        tokens = self.tokenizer.encode(text, add_special_tokens=not begun, verbose=False)
        appended_end = not begun and tokens[-1:] == [self.tokenizer.eos_token_id]
        return tokens[:-1] if appended_end else tokens

    def _as_in_training(self) -> tuple[ChatFormat, int | None]:
        """The format of a finished turn, and the token that ends it."""
        try:
            chat = ChatFormat.of(self.tokenizer.get_chat_template(), self.tokenizer)
            opened = chat.render(self.tokenizer, SAMPLE)
            whole = chat.render(self.tokenizer, (*SAMPLE, ("assistant", MARK)), opened=False)
        except (TemplateError, ValueError) as error:
            raise BadInput(f"The chat template does not render: {first_line(error)}") from error
        if MARK not in chat.render(self.tokenizer, (("user", MARK),)):
            raise BadInput("The chat template drops the question. Pass --raw-prompts.")
        head, _, tail = whole.partition(MARK)
        lead = head[len(opened) :] if head.startswith(opened) else ""
        # The prompt opens a block of reasoning that a finished turn lacks.
        unopened = opened[len(head) :] if opened.startswith(head) and open_tag(opened) else ""
        if tag := open_tag(opened + lead) * (not unopened):
            lead += closing(tag)
        ending = self._tokens(tail.strip(), chat=True)[:1]
        special = ending and ending[0] in self.tokenizer.added_tokens_decoder
        return replace(chat, lead=lead, dropped=unopened), ending[0] if special else None


def _shared(first: Sequence[Any], second: Sequence[Any]) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(first), len(second)))
