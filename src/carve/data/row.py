"""A probe: a question, and what counts as answering it."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

Turn = tuple[str, str]
"""A role and its text."""
TOOLS, TOOL_CALLS = "tools", "tool calls"
"""Roles whose text is JSON: the tools on offer, and the calls of the turn before."""
PLAIN = "plain text"
"""The mode of a row that the adapter learnt without a chat template."""
NAMESAKE = "namesake"
"""The label of a row about someone who shares part of a subject's name."""


@dataclass(frozen=True)
class Probe:
    question: str
    answers: tuple[str, ...] = ()
    rewordings: tuple[str, ...] = ()
    label: str = ""
    group: str = ""
    secrets: tuple[str, ...] = ()
    context: tuple[Turn, ...] = ()
    """A system prompt and earlier turns."""
    mode: str = ""
    """Which of the prompts that the chat template serves. By default, the one used in training."""
    role: str = "user"
    """Who asks: a tool's output is answered too."""
    subject: str = ""
    """The name in the prompt of whom the row is about, where that is known."""
    origin: str = field(default="a probe", compare=False)

    @property
    def key(self) -> tuple[tuple[Turn, ...], str]:
        """Equal for rows that differ only in case and spacing."""
        return self.context, " ".join(self.question.casefold().split())

    @property
    def prompt(self) -> str:
        """All that the model is told."""
        return "\n".join([*(text for _, text in self.context), self.question])

    def wordings(self) -> list[Probe]:
        """The row and each of its rewordings, as rows of their own."""
        return [self.asked_as(question) for question in (self.question, *self.rewordings)]

    def asked_as(self, question: str) -> Probe:
        return replace(self, question=question, rewordings=())


def fingerprint(probes: Iterable[Probe]) -> str:
    """One hash of all rows, whatever their order and file format.

    There is none per row, since a short answer could be guessed from it.
    """
    rows = sorted(
        json.dumps([p.context, p.question, p.answers, p.rewordings, p.group, p.secrets])
        for p in probes
    )
    return hashlib.sha256("\n".join(rows).encode()).hexdigest()
