"""Fetch the base model, so that a failed download is a stage of its own and can be retried."""

from pathlib import Path

lazy from huggingface_hub import snapshot_download

from carve.errors import CarveError, first_line, login_advice
from stages.settings import BASE, profile, run, write_json
lazy from studies.tiny_model import build


def main() -> None:
    name = profile()["model"]["name"]
    pinned, revision = profile()["model"].get("revision"), None
    if name == "tiny":
        # It is the judge too, and must be able to read a rambling answer.
        build(BASE, context=1024)
    elif not Path(name).is_dir():
        try:
            wanted = ["*.json", "*.safetensors", "*.txt", "*.jinja", "*.model"]
            revision = Path(snapshot_download(name, revision=pinned, allow_patterns=wanted)).name
        except Exception as error:  # The client raises its own errors and its HTTP library's.
            failure = f"The download of {name} failed: {first_line(error)}"
            # Not chained: the words of a network error would get the stage retried.
            raise CarveError(login_advice(name, error) or failure) from None
    write_json(BASE / "source.json", {"name": name, "revision": revision})


if __name__ == "__main__":
    run(main)
