"""From the reference's long runs to a workload: its budget, its three targets, and whether it qualifies.

The rules look only at the reference, on seeds that no score uses. docs/your-own-board.md states them.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, count
from pathlib import Path
from typing import Literal

import numpy as np

from harness.analysis.comparison import Comparison
from harness.analysis.crossing import Goal, levels, median
from harness.analysis.outcomes import REACHED, has_diverged, outcome_of
from harness.store.benchmark import TIME_LIMIT, Benchmark, Workload
from harness.store.record import Record
from harness.store.settings import Settings

BUDGET_RISE = 0.9
"""The budget ends where the reference has made this share of its rise from the first epoch to its plateau."""
TARGETS_AT = (0.25, 0.5, 1.0)
"""The shares of the budget at which the reference's accuracy becomes a target."""
LATEST_BUDGET = 2 / 3
"""If the budget takes more than this share of the runs' epochs, the runs were too short to show a plateau."""
LEAST_RISE_IN_SWINGS, FEWEST_EPOCHS, LEAST_REACHED = 10, 6, 0.8
DIGITS, SEEDS = 4, 5
Problem = Literal[
    "unfinished", "unstable", "still rising", "noisy", "too quick", "equal targets", "unreliable"
]


@dataclass
class Survey:
    """What the target-setting runs of one comparison show. They have one evaluation at the end of each epoch."""

    comparison: Comparison

    @cached_property
    def runs(self) -> list[Record]:
        return [run for run in self.comparison.pilots if run.status == "ok"]

    @property
    def is_complete(self) -> bool:
        """Whether every target-setting run has trained for all its epochs. The numbers below need that."""
        return len(self.runs) == self.comparison.design.pilots

    @cached_property
    def best_so_far(self) -> np.ndarray:
        """For each epoch, the median over the runs of the highest sustained accuracy so far."""
        return np.median([self.comparison.goal.attained(run) for run in self.runs], axis=0)

    @property
    def plateau(self) -> float:
        return float(self.best_so_far[-1])

    @property
    def rise(self) -> float:
        return self.plateau - float(self.best_so_far[0])

    @cached_property
    def budget(self) -> int:
        """In epochs."""
        return 1 + int(np.argmax(self.best_so_far >= self.best_so_far[0] + BUDGET_RISE * self.rise))

    @cached_property
    def targets(self) -> tuple[float, ...]:
        """Rounded down, so that the median run reaches each of them."""
        epochs = np.arange(1, len(self.best_so_far) + 1)
        found = np.interp(np.multiply(TARGETS_AT, self.budget), epochs, self.best_so_far)
        return tuple(math.floor(target * 10**DIGITS) / 10**DIGITS for target in found)

    @cached_property
    def swing(self) -> float:
        """The noise of one evaluation, from the changes between epochs once the first target is due."""
        first = int(TARGETS_AT[0] * self.budget)
        return median(float(np.diff(levels(run, "first")[first:]).std()) / math.sqrt(2) for run in self.runs)

    @property
    def epochs_to_last_target(self) -> float:
        return median(Goal(self.targets[-1]).cost(run, "epoch").most for run in self.runs)

    @property
    def reached(self) -> int:
        """The number of runs that reached the last target."""
        return sum(outcome_of(run, Goal(self.targets[-1])) in REACHED for run in self.runs)

    @cached_property
    def problem(self) -> Problem | None:
        """Why the dataset and the model make no workload, or None if they qualify."""
        if any(map(has_diverged, self.comparison.pilots)):
            return "unstable"
        if not self.is_complete:
            return "unfinished"
        if self.rise < LEAST_RISE_IN_SWINGS * self.swing:
            return "noisy"
        if self.budget > LATEST_BUDGET * len(self.best_so_far):
            return "still rising"
        if self.epochs_to_last_target < FEWEST_EPOCHS:
            return "too quick"
        if len(set(self.targets)) < len(TARGETS_AT):
            return "equal targets"
        if self.reached < LEAST_REACHED * len(self.runs):
            return "unreliable"
        return None

    def workload(self, name: str) -> Workload:
        """Return the workload. A run of the reference may take TIME_LIMIT times the budget."""
        kept = self.runs[0].options.settings.model_dump(exclude={"device", "threads"}, exclude_defaults=True)
        own = {"lr": self.runs[0].lr, "epochs": TIME_LIMIT * self.budget}
        return Workload(
            name=name,
            dataset=self.comparison.dataset,
            model=self.comparison.model,
            targets=self.targets,
            settings=Settings(**kept | own),
        )


def surveys_of(comparisons: Sequence[Comparison]) -> dict[str, Survey]:
    """Return the surveys that were asked for, by the names of their workloads."""
    found: dict[str, Survey] = {}
    for comparison in comparisons:
        if comparison.design.make_workloads and comparison.trained:
            data, model = (each.partition(":")[0] for each in (comparison.dataset, comparison.model))
            stem = "-".join(re.findall(r"\w+", f"{Path(data).name.partition('.')[0]} {model}"))
            names = chain([stem], (f"{stem}-{number}" for number in count(2)))
            name = next(name for name in names if name not in found)
            found[name] = Survey(comparison)
    return found


def benchmark_of(surveys: dict[str, Survey]) -> Benchmark | None:
    """Return the benchmark of the workloads that qualify, if any does."""
    qualified = {name: survey for name, survey in surveys.items() if not survey.problem}
    if not qualified:
        return None
    workloads = tuple(survey.workload(name) for name, survey in qualified.items())
    reference = next(iter(qualified.values())).runs[0].strategy
    return Benchmark(version=1, seeds=SEEDS, reference=reference, workloads=workloads)
