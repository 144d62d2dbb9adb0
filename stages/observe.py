"""Examine our edit. It is fine-tuned even if it falls short, so that any limits can judge it."""

from dataclasses import replace

from carve.adapter.folder import open_adapter
from carve.api.steps import settle
from carve.observe.examine import with_tuning
from stages.edits import observed_folder, write_attempt
from stages.measured import resumed_search
from stages.removal import Removal
from stages.settings import run


def main(case: str) -> None:
    removal = Removal.named(case)
    search, folder = resumed_search(removal, removal.work / "repaired"), observed_folder(removal)
    attempt = settle(search, folder / "adapter")
    if attempt.evidence:
        edited = open_adapter(folder / "adapter")
        evidence = with_tuning(search.observer, edited, attempt.evidence, search.options)
        attempt = replace(attempt, evidence=evidence)
    write_attempt(attempt, folder)


if __name__ == "__main__":
    run(main)
