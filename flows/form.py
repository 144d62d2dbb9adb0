"""The typed parameters from which the Prefect UI builds its forms.

None of them is `X | None`, for which the UI hides the field behind a switch of types.
"""

import re
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, create_model

from carve.data.sets import SIDES
from carve.options import REQUIRED, Declaration, Options, options_of
from flows.project import CHECKOUT, profile_names, study_names

# The name becomes part of stage names, paths and commands.
ENTRY_NAME = r"^[A-Za-z0-9][A-Za-z0-9_-]*$"
DEFAULT_PROFILE = "as in params.yaml"
NOT_IN_FORM = ("report", "overwrite", "seed", "min_fe", "min_rf", "max_leak")
"""The stages decide the first two. The others stand in params.yaml, and are set by overrides."""

FORMATS = (
    " A file of JSON Lines, JSON, CSV, Parquet or Excel. Each row is a question with its answer, "
    "or a chat."
)
EXPLAINED = {
    "forget": FORMATS,
    "retain": FORMATS + " Leave it empty if you give data.",
    "data": " It takes the same formats as forget.",
    "claim": " facts: each listed fact is gone in any wording. all: so are similar rows that you "
    "did not list. skill: a way of answering is gone, and a label may still be hit by chance.",
    "method": " Leave it at auto, which deletes. The others are its parts and published methods, "
    "for comparison; most only hide, and are refused.",
}
"""A form has no docs beside it."""


def in_the_forms_words(message: str) -> str:
    """The library's messages name the command's flags."""

    def field(flag: re.Match[str]) -> str:
        name = flag[1].replace("-", "_")
        if name == "no_durable":
            return "`durable: false`"
        return f"`{name}`" if name in {*options_of("erase"), *REQUIRED} else flag[0]

    return re.sub(r"(?<![\w/-])--([a-z]+(?:-[a-z]+)*)", field, message)


def _choice_of(names: list[Any]) -> Any:
    return Field(json_schema_extra={"enum": names})


StudyName = Annotated[str, _choice_of(study_names(CHECKOUT))]
Profile = Annotated[str, _choice_of([DEFAULT_PROFILE, *profile_names(CHECKOUT)])]
Overrides = dict[str, Any]


class _Entry(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    name: str = Field(
        "mine", pattern=ENTRY_NAME, description="Names the stages: letters, digits, - and _."
    )

    def as_params_entry(self) -> dict[str, Any]:
        """Fields that are blank or as they came are left out, so that the stages' defaults hold."""
        changed = self.model_dump(exclude={"name"}, exclude_defaults=True)
        return {key: value for key, value in changed.items() if value != ""}


def _fields() -> dict[str, Any]:
    found: dict[str, Any] = {
        name: (str, Field(min_length=1, description=REQUIRED[name].help))
        for name in ("adapter", "out")
    }
    found |= {name: (str, Field("", description=_help(name, REQUIRED[name]))) for name in SIDES}
    for name, declared in options_of("erase").items():
        if name == "subject":
            found[name] = (list[str], Field([], description=_help(name, declared)))
        elif name not in NOT_IN_FORM:
            kind: Any = bool if declared.kind is bool else str
            # A run that was saved with a blank choice means the default.
            chosen = (
                Annotated[Literal[declared.choices], _blank_as(name)] if declared.choices else None
            )
            default = getattr(Options, name)
            found[name] = (
                chosen or kind,
                Field("" if default is None else default, description=_help(name, declared)),
            )
    return found


def _help(name: str, declared: Declaration) -> str:
    return in_the_forms_words(declared.help).replace("`", "") + EXPLAINED.get(name, "")


def _blank_as(name: str) -> BeforeValidator:
    return BeforeValidator(lambda value: value or getattr(Options, name))


if TYPE_CHECKING:
    OwnAdapter = _Entry
else:
    OwnAdapter = create_model(
        "OwnAdapter",
        __base__=_Entry,
        __module__=__name__,
        __doc__="Paths are on the worker: absolute, or relative to its checkout.",
        **_fields(),
    )
