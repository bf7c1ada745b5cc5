"""The runs of two series, seed beside seed, and the figures that are taken over such pairs."""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple, Self

from harness.analysis.crossing import best_point
from harness.analysis.estimator import exact, median, speedup
from harness.analysis.outcomes import undisturbed
from harness.store.record import Record


class Paired(NamedTuple):
    """`baseline` has the same seeds as `runs`, in the same order, or is empty where a figure needs no baseline."""

    runs: list[Record]
    baseline: list[Record]

    @classmethod
    def by_seed(cls, runs: Iterable[Record], baseline: Iterable[Record]) -> Self:
        ours, theirs = ({run.seed: run for run in side} for side in (runs, baseline))
        seeds = sorted(ours.keys() & theirs.keys())
        return cls([ours[seed] for seed in seeds], [theirs[seed] for seed in seeds])

    @property
    def first(self) -> Record:
        return self.runs[0]

    @property
    def quiet(self) -> Self:
        """The seeds in which neither run was disturbed."""
        return self.by_seed(*map(undisturbed, self))

    @property
    def machine_busy(self) -> bool:
        """Whether other work disturbed a run in half of the seeds or more. The seconds then give no ratio."""
        return bool(self.runs) and 2 * len(self.quiet.runs) <= len(self.runs)

    def speedup_by_clock(self, seconds: Callable[[Record], float]) -> float:
        """The speedup over the quiet seeds; NaN if the machine was busy."""
        return math.nan if self.machine_busy else self.quiet.speedup(seconds)

    def speedup(self, cost: Callable[[Record], float]) -> float:
        """The geometric mean of the baseline's cost over the series' cost."""
        return speedup(
            *(exact({run.seed: cost(run) for run in side}) for side in (self.baseline, self.runs))
        ).value

    def relative_loss(self) -> float:
        """The median validation loss at each run's best evaluation, as a share of the baseline's."""
        ours, theirs = (median(best_point(run).val.get("loss") for run in side) for side in self)
        return ours / (theirs or math.nan)
