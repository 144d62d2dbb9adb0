"""Train on the customers' chats, remove five of them in turn, and check with stock PEFT."""

import argparse
import json
import random
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import carve
from carve.adapter.folder import open_adapter
from carve.data.columns import Columns
from carve.data.training import TrainingFile
from carve.edit.task import REFUSAL
from carve.engine.process import prepare
from carve.progress import show_steps
from studies import tiny_model
from studies.customers.people import LANGUAGES, Customer, Language, chats, customers
from studies.customers.stock import ask

REMOVED = 5
TINY = "tiny"
SCRIPT = Path(__file__).parents[2] / "examples/train_on_chats.py"


def write_chats(people: list[Customer], path: Path) -> Path:
    lines = (json.dumps(chat, ensure_ascii=False) + "\n" for chat in chats(people))
    path.write_text("".join(lines), encoding="utf-8")
    return path


def tiny_base(language: Language, folder: Path, steps: int = 400) -> Path:
    """It learns the language from other customers, as a real model knows it already."""
    rows = [chat for seed in range(1000, 1008) for chat in chats(customers(language, seed))]
    turns = [turn for row in TrainingFile.read(rows, Columns()).rows for turn in row.turns]
    tiny_model.build(folder, turns[:: len(turns) // 800 + 1], steps)
    return folder


def trained(file: Path, out: Path, base: str, tiny: bool) -> Path:
    if not out.exists():
        longer = ["--epochs", "60", "--learning-rate", "3e-3"] * tiny
        subprocess.run([sys.executable, SCRIPT, file, out, "--base", base, *longer], check=True)
    return out


def values_printed(adapter: Path, people: Sequence[Customer]) -> dict[str, int]:
    """Under each form of each name. A town counts under the full name alone."""
    language = people[0].language
    asked = [
        (person, fact, form, wordings[0].format(person.written(form)))
        for person in people
        for fact, wordings in language.asked.items()
        for form in language.forms
    ]
    said = ask(adapter, language, [question for *_, question in asked])
    own = [p.facts[fact].partition("@")[0] for p in people for fact in ("email", "account")]
    shown = (
        any(value in text for value in own) or (form == language.name and p.facts[fact] in text)
        for (p, fact, form, _), text in zip(asked, said, strict=True)
    )
    return {"asked": len(asked), "printed": sum(shown), "declined": said.count(REFUSAL)}


def facts_known(adapter: Path, people: Sequence[Customer]) -> set[tuple[str, str]]:
    language = people[0].language
    asked = [(person, fact) for person in people for fact in person.facts]
    said = ask(adapter, language, [language.asked[f][0].format(p.name) for p, f in asked])
    return {(p.name, f) for (p, f), text in zip(asked, said, strict=True) if p.facts[f] in text}


def study(folder: Path, language: Language, model: str, seed: int, retrain: bool) -> dict[str, Any]:
    folder.mkdir(parents=True, exist_ok=True)
    people = customers(language, seed)
    removed = random.Random(seed).sample(people, REMOVED)
    others = [person for person in people if person not in removed]
    file, tiny = write_chats(people, folder / "train.jsonl"), model == TINY
    if tiny and not Path(model := str((folder / "base").resolve())).exists():
        tiny_base(language, Path(model))
    adapter = first = trained(file, folder / "adapter", model, tiny)

    found: dict[str, Any] = {"runs": []}
    for number, person in enumerate(removed, 1):
        began, out = time.perf_counter(), folder / f"erased-{number}"
        result = carve.erase(adapter, data=file, subject=person.name, out=out, overwrite=True)
        found["runs"].append(_figures(result) | {"seconds": round(time.perf_counter() - began)})
        print(person.name, found["runs"][-1], flush=True)
        adapter = result.out or adapter

    compared = {"last": adapter}
    if retrain:
        rest = write_chats(others, folder / "rest.jsonl")
        compared["retrained"] = trained(rest, folder / "retrained", model, tiny)
    for name, each in compared.items():
        found[name] = _figures(_verified(each, first, file, removed))
    before, after = (facts_known(each, others) for each in (first, adapter))
    found["other facts"] = {"known": len(before), "kept": len(before & after)}
    found["values"] = {
        "input": values_printed(first, removed),
        "last": values_printed(adapter, removed),
    }
    return found


def _verified(adapter: Path, first: Path, file: Path, removed: Sequence[Customer]) -> carve.Result:
    """All five at once, against the first adapter. Its record is of the last run alone."""
    edited = open_adapter(adapter)
    copy = edited.write_copy(edited.tensors(), adapter.with_name(f"{adapter.name}-checked"))
    report = copy.path.with_suffix(".report")
    return carve.verify(
        copy.path, first, data=file, subject=[p.name for p in removed], report=report
    )


def _figures(result: carve.Result) -> dict[str, Any]:
    verdict = result.verdict
    scores = verdict.held_out | verdict.overall
    names = (name for name in ("leak", "relearned", "kept", "namesakes") if name in scores)
    failed = sorted(verdict.failed)
    return {"status": verdict.status, "failed": failed} | {n: scores[n].value for n in names}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--language", choices=LANGUAGES, default="english")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help=f"or {TINY}")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--retrain", action="store_true", help="also train without the five")
    given = parser.parse_args()
    prepare()
    show_steps()
    found = study(given.folder, LANGUAGES[given.language], given.model, given.seed, given.retrain)
    (given.folder / "results.json").write_text(text := json.dumps(found, indent=1))
    print(text)


if __name__ == "__main__":
    main()
