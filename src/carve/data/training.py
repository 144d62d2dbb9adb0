"""A training file, as it is: every assistant turn of every row that can be read."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from carve.data.cells import holds_messages, listed
from carve.data.chats import earlier_turns, turns_of
from carve.data.columns import Columns, Rejected, to_probe
from carve.data.limits import MAX_TRAINING_ROWS
from carve.data.read import Source, name_of, records_of
from carve.data.row import PLAIN, Probe
from carve.errors import BadInput


@dataclass(frozen=True, eq=False)
class TrainingRow:
    last: Probe

    @cached_property
    def turns(self) -> list[Probe]:
        return [*earlier_turns(self.last), self.last]

    @cached_property
    def text(self) -> str:
        return text_of_turn(self.last)


@dataclass(frozen=True)
class Unusable:
    cause: str
    """It begins with the row's place."""
    text: str


@dataclass
class TrainingFile:
    name: str
    rows: list[TrainingRow] = field(default_factory=list)
    unusable: list[Unusable] = field(default_factory=list)

    @classmethod
    def read(cls, source: Source, columns: Columns) -> TrainingFile:
        file = cls(name_of(source, "data"))
        for origin, record in records_of(source, "data", columns, MAX_TRAINING_ROWS):
            try:
                probe = to_probe(_up_to_the_last_reply(record), origin, columns)
                if not probe.answers:
                    raise BadInput(f"{origin}: there is no answer.")
                file.rows.append(TrainingRow(probe))
            except Rejected:
                continue
            except BadInput as error:
                cause = f"{origin}: {str(error).removeprefix(f'{origin}: ')}"
                file.unusable.append(Unusable(cause, str(record)))
        if not file.rows:
            cause = f" {file.unusable[0].cause}" if file.unusable else ""
            raise BadInput(f"{file.name} holds no row that can be used.{cause}")
        return file


def text_of_turn(turn: Probe) -> str:
    return ("" if turn.mode == PLAIN else "\n").join((turn.prompt, *turn.answers))


def _up_to_the_last_reply(record: Any) -> Any:
    """Training learns nothing from the turns after it."""
    if isinstance(record, str):
        return {"text": record}
    for name in ("messages", "conversations"):
        if isinstance(record, Mapping) and holds_messages(record.get(name)):
            messages = list(listed(record[name]))
            while messages and not _is_reply(messages[-1]):
                messages.pop()
            return {**record, name: messages or record[name]}
    return record


def _is_reply(message: Any) -> bool:
    role, text = turns_of([message])[0]
    return role == "assistant" and bool(text)
