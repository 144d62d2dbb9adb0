"""The typed parameters from which the Prefect UI builds its forms.

None of them is `X | None`, for which the UI hides the field behind a switch of types.
"""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from flows.project import CHECKOUT, profile_names, study_names

# The name becomes part of stage names, paths and commands.
ENTRY_NAME = r"^[A-Za-z0-9][A-Za-z0-9_-]*$"
DEFAULT_PROFILE = "as in params.yaml"


def _choice_of(names: list[Any]) -> Any:
    return Field(json_schema_extra={"enum": names})


StudyName = Annotated[str, _choice_of(study_names(CHECKOUT))]
Profile = Annotated[str, _choice_of([DEFAULT_PROFILE, *profile_names(CHECKOUT)])]
Overrides = dict[str, Any]


class OwnAdapter(BaseModel):
    """Paths are on the worker: absolute, or relative to its checkout."""

    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    name: str = Field(
        "mine", pattern=ENTRY_NAME, description="Names the stages: letters, digits, - and _."
    )
    adapter: str = Field(min_length=1, description="A PEFT adapter's folder or hub name.")
    forget: str = Field(min_length=1, description="The file of probes to remove.")
    retain: str = Field(min_length=1, description="The file of probes to keep.")
    out: str = Field(min_length=1, description="Where the adapter goes if it passes the gate.")
    forget_holdout: str = Field("", description="Held-out probes to remove.")
    retain_holdout: str = Field("", description="Held-out probes to keep.")
    claim: Literal["all", "skill", "facts"] = Field("all", description="What the gate must show.")
    still_forgotten: str = Field("", description="The probes of an earlier removal.")
    durable: bool = Field(False, description="The removal must also survive fine-tuning.")
    method: str = Field("", description="One method, instead of the search.")
    base: str = Field("", description="The base model, if not the adapter's own.")

    def as_params_entry(self) -> dict[str, str | bool]:
        """Blank fields are left out, so that the stages use their defaults."""
        return {key: value for key, value in self.model_dump(exclude={"name"}).items() if value}
