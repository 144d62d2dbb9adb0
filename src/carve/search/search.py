"""Search one method's settings, and choose the edit that comes nearest to passing."""

from carve.adapter.factors import Factors
from carve.plans import MOST_TRIALS, PLANS, Grid
from carve.results import Recipe, Trial
from carve.search.registry import apply_recipe
from carve.search.trials import Trials


class Search(Trials):
    most_trials = MOST_TRIALS

    def cut(self) -> None:
        """No trial is made where the method has only inner cuts and nothing is there to cut."""
        for grid in PLANS[self.options.method].grids:
            if self.spectrum.separable or not grid.inner:
                self._bisect(grid)

    def repair(self) -> None:
        for step in PLANS[self.options.method].finish:
            if self.trials and not self.settled:
                self._try((*self.recipe, step), apply_recipe(self.task, (step,), self.factors))

    def _bisect(self, grid: Grid) -> None:
        """Stronger while too much remains, gentler while too much is lost."""
        low, high, index = 0, len(grid.steps) - 1, grid.start
        for _ in range(min(grid.tries, self.most_trials)):
            if self.settled or low > high:
                return
            recipe = (grid.steps[index],)
            trial = self._try(recipe, apply_recipe(self.task, recipe))
            low, high = (index + 1, high) if trial.remains > trial.damage else (low, index - 1)
            index = (low + high + (low <= index)) // 2

    def _try(self, recipe: Recipe, factors: Factors) -> Trial:
        trial = self.scored(recipe, factors)
        if trial is min(self.trials, key=lambda each: each.shortfall):
            self.recipe, self.factors = recipe, factors
        return trial
