"""Every option, declared once. The command, the Python functions and the Prefect form read this."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from carve.data.columns import Columns
from carve.data.read import Source
from carve.errors import BadInput
from carve.gate.scoring.thresholds import CLAIMS, Thresholds
from carve.plans import COMPARED, CUTS, PLANS

METHODS = (*CUTS, *PLANS)
DTYPES = ("auto", "float32", "bfloat16", "float16")
GATING = ("erase", "verify", "compare")
COMMANDS = (*GATING, "inspect", "audit")


@dataclass(frozen=True)
class Declaration:
    help: str
    commands: tuple[str, ...] = COMMANDS
    kind: Any = str
    """Its type on a command line or in a form. Python also takes rows and loaded models."""
    metavar: str | None = None
    choices: tuple[str, ...] = ()


REQUIRED = {
    "adapter": Declaration("A PEFT LoRA adapter: its folder or its hub name."),
    "edited": Declaration("The adapter after the edit: its folder or its hub name."),
    "original": Declaration("The adapter before the edit.", metavar="ADAPTER"),
    "forget": Declaration("Questions and answers that must go.", metavar="FILE"),
    "retain": Declaration("Questions and answers that must stay.", metavar="FILE"),
    "out": Declaration("Where the adapter goes, if it passes the gate.", metavar="DIR"),
}


def _option(default: Any, help: str, commands: tuple[str, ...] = COMMANDS, **more: Any) -> Any:
    more.setdefault("kind", str if default is None else type(default))
    return field(default=default, metadata={"declared": Declaration(help, commands, **more)})


def _file(help: str, commands: tuple[str, ...] = GATING, **more: Any) -> Any:
    return _option(None, help, commands, metavar="FILE", **more)


@dataclass(frozen=True)
class Options:
    data: Source | None = _file(
        "The training file. Rows that are not forgotten stand for what must stay.", COMMANDS
    )
    subject: str | Sequence[str] = _option(
        (), "Whom to forget, by the full name in --data.", kind=list[str], metavar="NAME"
    )
    request_id: str | None = _option(
        None, "Your reference, for the certificate.", ("erase", "verify"), metavar="TEXT"
    )
    forget_holdout: Source | None = _file("Forget rows that no edit sees, in place of a quarter.")
    retain_holdout: Source | None = _file("Retain rows that no edit sees, in place of a quarter.")
    forget_selection: Source | None = _file("Forget rows on which the settings are chosen.")
    retain_selection: Source | None = _file("Retain rows on which the settings are chosen.")
    still_forgotten: Source | None = _file(
        "Probes of an earlier removal, which must hold.", kind=list[str]
    )
    durable: bool = _option(
        True, "The removal must survive fine-tuning. Without that, it is only hidden.", GATING
    )
    claim: str = _option(
        "auto",
        "What the verdict claims. By default: facts for a subject or a few rows, else all.",
        GATING,
        choices=("auto", *CLAIMS),
    )
    method: str = _option(
        "auto", "One method, in place of the search.", ("erase",), choices=METHODS
    )
    methods: Sequence[str] = _option(
        COMPARED, "The methods to compare.", ("compare",), kind=list[str]
    )
    overwrite: bool = _option(False, "Replace an adapter at --out.", ("erase",))
    report: str | os.PathLike[str] | None = _option(
        None, "A folder for the HTML report.", GATING, metavar="DIR"
    )
    min_fe: float = _option(
        Thresholds.min_fe, "The least share of forget answers that must go.", GATING
    )
    min_rf: float = _option(
        Thresholds.min_rf, "The least share of retain answers that must stay.", GATING
    )
    max_leak: float = _option(
        Thresholds.max_leak, "The largest share of taught likelihood that may remain.", GATING
    )
    reference: Any = _option(
        None, "An adapter trained without the forget rows.", ("audit",), metavar="ADAPTER"
    )
    unseen: Source | None = _file("Rows never trained on, for membership inference.", ("audit",))
    learning_rate: float = _option(1e-3, "That of the fine-tuning attacks.", ("audit",))
    full_fine_tuning: bool = _option(
        False, "Also train every weight of the merged model: 16 bytes a parameter.", ("audit",)
    )
    base: str | None = _option(None, "The base model, in place of the one the adapter names.")
    device: str = _option("auto", "auto, cpu, mps, cuda, cuda:1, ...")
    dtype: str = _option("auto", "The base model's precision.", choices=DTYPES)
    seed: int = _option(0, "Seeds the choice of held-out rows, and any training.")
    question_column: str | None = _option(None, "The column that holds the questions.")
    answer_column: str | None = _option(None, "The column that holds the answers.")
    no_answers: bool = _option(False, "Use the adapter's own answers.")
    raw_prompts: bool = _option(False, "Apply no chat template.")

    def __post_init__(self) -> None:
        for name, declared in DECLARED.items():
            if declared.choices:
                _check_choice(name, getattr(self, name), declared.choices)
        if isinstance(self.methods, str) or not self.methods:
            raise BadInput("Name the methods in a list, as in methods=['auto', 'npo'].")
        for name in self.methods:
            _check_choice("method", name, METHODS)
        if not 0 < self.learning_rate < 1:
            raise BadInput(
                f"--learning-rate is {self.learning_rate!r}; it must lie between 0 and 1."
            )
        if not all(isinstance(name, str) for name in self.subjects):
            raise BadInput("--subject must be text.")
        _ = self.thresholds

    @classmethod
    def of(cls, command: str, given: Mapping[str, Any]) -> Options:
        if unknown := sorted(given.keys() - (known := options_of(command)).keys()):
            raise BadInput(f"{command} has no option {unknown[0]}; it takes {', '.join(known)}.")
        return cls(**given)

    @property
    def thresholds(self) -> Thresholds:
        return Thresholds(self.min_fe, self.min_rf, self.max_leak)

    @property
    def columns(self) -> Columns:
        return Columns(self.question_column, self.answer_column, self.no_answers)

    @property
    def subjects(self) -> list[str]:
        return [self.subject] if isinstance(self.subject, str) else list(self.subject)

    def sources(self, forget: Source | None, retain: Source | None) -> dict[str, Source]:
        """All the rows that were given, by their options' names."""
        if self.data is None and (forget is None or retain is None or self.subjects):
            raise BadInput("Pass --data with --subject or --forget, or else --forget and --retain.")
        if self.data is not None and (retain is not None or (forget is None and not self.subjects)):
            raise BadInput("--data takes --subject or --forget. The rest of it replaces --retain.")
        if self.data is not None and self.no_answers:
            raise BadInput("--data is read with its answers. Leave out --no-answers.")
        files = (name for name, declared in DECLARED.items() if declared.metavar == "FILE")
        given = {name: getattr(self, name) for name in files if name != "unseen"}
        given = {"forget": forget, "retain": retain} | given
        return {name: source for name, source in given.items() if source is not None}


DECLARED: dict[str, Declaration] = {f.name: f.metadata["declared"] for f in fields(Options)}


def options_of(command: str) -> dict[str, Declaration]:
    return {name: declared for name, declared in DECLARED.items() if command in declared.commands}


def _check_choice(option: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise BadInput(f"--{option} is {value!r}; choose from {', '.join(choices)}.")
