"""Turn a run's parameters into the params.yaml that its stages read."""

import re
from collections.abc import MutableMapping
from pathlib import Path
from typing import Any

from carve.errors import BadInput
from flows.form import DEFAULT_PROFILE, ENTRY_NAME, Overrides, OwnAdapter
from flows.project import require_choice

Params = MutableMapping[str, Any]

PATH_KEY = re.compile(r"adapter|base|data|out|(forget|retain)(_\w+)?|still_forgotten")
KINDS: dict[str, type | tuple[type, ...]] = {
    "true or false": bool,  # before numbers, since a bool is an int
    "a number": (int, float),
    "text": str,
    "a list": list,
    "a section": dict,
}


def apply_settings(
    params: Params,
    checkout: Path,
    profile: str,
    overrides: Overrides,
    own: OwnAdapter | None = None,
) -> None:
    """Change `params` in place, or raise BadInput."""
    if profile != DEFAULT_PROFILE:
        params["profile"] = profile
    if own is not None:
        params["own"] = {**(params.get("own") or {}), own.name: own.as_params_entry()}
    for key, value in overrides.items():
        _override(params, key, value)
    require_choice("profile", params["profile"], list(params["profiles"]))
    for name, entry in (params.get("own") or {}).items():
        if not re.fullmatch(ENTRY_NAME, str(name)):
            raise BadInput(f"The name {name!r} under `own` may hold only letters, digits, - and _.")
        if not isinstance(entry, dict):
            raise BadInput(f"own.{name} in params.yaml needs an adapter, its rows and out.")
        _anchor_paths(entry, checkout)


def _override(params: Params, key: str, value: Any) -> None:
    section: Any = None
    current: Any = params
    for part in key.split("."):
        known = list(map(str, current)) if isinstance(current, dict) else []
        if part not in known:
            hint = f" Keys at that level: {', '.join(known)}." if known else ""
            raise BadInput(f"Unknown override {key!r}: params.yaml has no {part!r} there.{hint}")
        section, current = current, current[part]
    if isinstance(current, dict):
        raise BadInput(f"Override {key!r} names a section. Set one key at a time: '{key}.KEY'.")
    if current is not None and _kind(value) != _kind(current):
        raise BadInput(f"Override {key!r} must be {_kind(current)}, not {value!r}.")
    section[part] = value


def _kind(value: Any) -> str:
    return next((name for name, types in KINDS.items() if isinstance(value, types)), "null")


def _anchor_paths(entry: Params, checkout: Path) -> None:
    """Stages run in a copy of the checkout, but the user's paths mean the real one."""

    def anchored(key: str, value: Any) -> Any:
        if isinstance(value, list):
            return [anchored(key, item) for item in value]
        path = checkout / Path(str(value)).expanduser()
        return str(path) if key == "out" or path.exists() else value  # else maybe a hub name

    for key, value in list(entry.items()):
        if value and PATH_KEY.fullmatch(key):
            entry[key] = anchored(key, value)
