"""Where the checkout is, and which studies and profiles it offers."""

from pathlib import Path
from typing import Any

from dvc.utils.serialize import load_yaml

from carve.errors import BadInput

CHECKOUT = Path(__file__).resolve().parents[1]


def runs_folder(checkout: Path) -> Path:
    """Create the one folder of the checkout that runs write to. Git ignores it."""
    folder = checkout / "runs"
    folder.mkdir(exist_ok=True)
    (folder / ".gitignore").write_text("*\n")
    return folder


def study_of(meta: Any) -> str | None:
    """An edit's stages are named CASE/METHOD, and belong to the case."""
    return meta.get("study", "").partition("/")[0] if isinstance(meta, dict) else None


def study_names(checkout: Path) -> list[str]:
    """Read dvc.yaml unexpanded, so that a `foreach` with no items still counts.

    Where it takes the name from an item, that is a key of `cases` in params.yaml.
    """
    stages = load_yaml(checkout / "dvc.yaml")["stages"].values()
    names = (study_of(stage.get("do", stage).get("meta")) for stage in stages)
    written = [name for name in names if name and "${" not in name]
    return list(dict.fromkeys([*load_yaml(checkout / "params.yaml").get("cases", {}), *written]))


def profile_names(checkout: Path) -> list[str]:
    return list(load_yaml(checkout / "params.yaml")["profiles"])


def require_choice(kind: str, name: str, choices: list[str]) -> None:
    if name not in choices:
        raise BadInput(f"Unknown {kind} {name!r}. Choose from: {', '.join(choices)}.")
