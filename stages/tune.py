"""Search each method's settings on selection rows, and write the winners to params.yaml.

Not a stage: it costs several times as much as the edits themselves.
"""

import argparse
from copy import deepcopy

from ruamel.yaml import YAML

from carve.plans import MOST_TRIALS, PLANS
from carve.progress import log
from carve.results import Recipe, describe
from stages.edits import Edit
from stages.removal import Case
from stages.settings import PARAMS, params, run
lazy from carve.search.search import Search
lazy from stages.measured import resumed_search


def main(*words: str) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case")
    parser.add_argument("methods", nargs="*", help="by default, all that the case lists")
    parser.add_argument("--trials", type=int, default=MOST_TRIALS, help="at most, for each method")
    given = parser.parse_args(words)
    edits = Edit.of(Case.named(given.case).name)
    tuned = {edit.method: edit for edit in edits if edit.method in PLANS}
    if unknown := set(given.methods) - tuned.keys():
        parser.error(f"{min(unknown)} is not tuned here; choose from {', '.join(tuned)}")
    for method in given.methods or tuned:
        search = resumed_search(tuned[method].removal())
        assert isinstance(search, Search)
        search.most_trials = given.trials
        recipe = search.run().recipe
        log.info("%s: %s", method, describe(recipe) or "nothing to cut")
        record(tuned[method].name, recipe)


def record(name: str, recipe: Recipe) -> None:
    # Unlike PyYAML, this keeps the file's comments, anchors and layout.
    yaml = YAML()
    yaml.width, yaml.preserve_quotes = 1000, True
    settings = yaml.load(PARAMS)
    steps = [{step.method: deepcopy(step.settings)} for step in recipe]
    settings["baselines"][name][params()["profile"]] = steps
    yaml.dump(settings, PARAMS)


if __name__ == "__main__":
    run(main)
