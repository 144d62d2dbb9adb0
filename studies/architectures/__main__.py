"""Check every causal and vision-language architecture, and rewrite the docs' list."""

import argparse
import json
import os
import re
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

lazy import transformers

from carve.engine.process import prepare
lazy from studies.architectures.check import FAILED, check
lazy from studies.architectures.tiny import names

PAGE = Path("docs/architectures.md")
WORK = Path("models/architectures.json")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="check these again, and keep the other results")
    chosen = parser.parse_args().names
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    os.environ["HF_HUB_OFFLINE"] = "1"  # Some default configs name a backbone on the hub.
    prepare()

    found = json.loads(WORK.read_text()) if chosen and WORK.exists() else {}
    WORK.parent.mkdir(exist_ok=True)
    for name in chosen or names():
        with TemporaryDirectory() as folder:
            found[name] = check(name, Path(folder))
        print(name, *found[name], sep=": ", flush=True)
        WORK.write_text(json.dumps(found, indent=1))
    if found.keys() >= set(names()):
        page = PAGE.read_text(encoding="utf-8")
        PAGE.write_text(re.sub(r"(?s)## Results.*", lambda _: results(found), page), "utf-8")
    raise SystemExit(any(state == FAILED for state, _ in found.values()))


def results(found: dict[str, tuple[str, str]]) -> str:

    counts = Counter(state for state, _ in found.values())
    built = len(found) - counts["not built"]
    lines = [
        "## Results\n",
        f"Of the {len(found)} architectures in transformers {transformers.__version__}, {built} "
        f"could be built small. {counts['edited']} are edited, {counts['refused']} are refused "
        f"and {counts['failed']} fail.\n",
        "| Outcome | Architectures |\n|---|---|",
    ]
    kinds: dict[str, list[str]] = {}
    for name, (state, detail) in sorted(found.items()):
        title = state if state == "not built" else f"{state}: {detail}"
        kinds.setdefault(title, []).append(name)
    lines += [
        f"| {title.capitalize()} | {', '.join(each)} |" for title, each in sorted(kinds.items())
    ]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    main()
