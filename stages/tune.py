"""Search each method's settings on selection rows, and write the winners to params.yaml.

Not a stage: it costs up to five times as much as the edits themselves.
"""

import argparse
from copy import deepcopy

lazy from ruamel.yaml import YAML

from carve.progress import log
from carve.results import Recipe, describe
from stages.edit_state import resumed_search
from stages.listed_edits import CONTROLS, Edit
from stages.removal import Case
from stages.settings import PARAMS, params, run

SELF_TUNING = ("auto", "distil")
"""Their search is the method, so it runs in their stages."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case")
    parser.add_argument("methods", nargs="*", help="by default, all that the case lists")
    given = parser.parse_args()
    edits = Edit.of(Case.named(given.case))
    tuned = {edit.method: edit for edit in edits if edit.method not in (*CONTROLS, *SELF_TUNING)}
    if unknown := set(given.methods) - tuned.keys():
        parser.error(f"{min(unknown)} is not tuned here; choose from {', '.join(tuned)}")
    for method in given.methods or tuned:
        recipe = winner(tuned[method])
        log.info("%s: %s", method, describe(recipe) or "nothing to cut")
        record(tuned[method].name, recipe)


def winner(edit: Edit) -> Recipe:
    return resumed_search(edit.removal()).run().recipe


def record(name: str, recipe: Recipe) -> None:

    # Unlike PyYAML, this keeps the file's comments, anchors and layout.
    yaml = YAML()
    yaml.width, yaml.preserve_quotes = 1000, True
    settings = yaml.load(PARAMS)
    steps = [{step.method: deepcopy(step.settings)} for step in recipe]
    settings["edits"][name][params()["profile"]] = steps
    yaml.dump(settings, PARAMS)


if __name__ == "__main__":
    run(main)
