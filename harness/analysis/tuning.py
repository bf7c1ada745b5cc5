"""The tuning trials of one comparison: which candidate wins, and how the grid should grow."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from harness.analysis.crossing import Goal, column, levels
from harness.store.design import Crossing
from harness.store.record import Record

TUNING_SEED = 1000
"""Results use the seeds from 0, and at most 1000 of them. Pilots use those that follow this one."""
HIGHEST_RATE = 10


def score(trial: Record, crossing: Crossing = "first") -> float | None:
    """The highest level within the trial's time limit. Its first evaluation counts in any case."""
    if trial.status != "ok":
        return None
    counted = (column(trial, "train_seconds") <= _limit(trial)).sum()
    return float(levels(trial, crossing)[: max(counted, 1)].max())


def _limit(trial: Record) -> float:
    return trial.options.time_limit or math.inf


@dataclass
class Tuning:
    """The soonest to the goal wins; and where none reaches it, or there is no target, the one with the best score."""

    trials: Sequence[Record]
    crossing: Crossing
    given_target: float | None
    for_accuracy: bool

    @cached_property
    def goal(self) -> Goal:
        if self.for_accuracy:
            return Goal(math.nan, "first")
        own = [t for t in self.trials if t.strategy == self.trials[0].strategy and t.status == "ok"]
        best = max((Goal.set_by([trial], self.crossing).target for trial in own), default=math.nan)
        return Goal(self.given_target or best, self.crossing)

    @property
    def has_target(self) -> bool:
        return not math.isnan(self.goal.target)

    @cached_property
    def by_strategy(self) -> dict[str, list[Record]]:
        trials: dict[str, list[Record]] = {}
        for trial in (trial for trial in self.trials if trial.status != "skipped"):
            trials.setdefault(trial.strategy, []).append(trial)
        return trials

    @property
    def of_fixed(self) -> list[Record]:
        return [trial for trial in self.trials if trial.fixed_size]

    def score(self, trial: Record) -> float | None:
        return score(trial, self.goal.crossing)

    def seconds(self, trial: Record) -> float:
        needed = self.goal.cost(trial).most if trial.status == "ok" else math.inf
        return needed if needed <= _limit(trial) else math.inf

    def _winner(self, trials: Iterable[Record]) -> Record | None:
        finished = [trial for trial in trials if trial.status == "ok"]
        return min(finished, key=lambda trial: (self.seconds(trial), -(self.score(trial) or 0)), default=None)

    def choice(self, strategy: str) -> Record | None:
        return self._winner(self.by_strategy.get(strategy, []))

    @property
    def best_fixed(self) -> Record | None:
        return self._winner(self.of_fixed)

    def next_rate(self, strategy: str) -> float | None:
        best = self.choice(strategy)
        rate = best and _beyond(best.lr, {trial.lr for trial in self.by_strategy[strategy]})
        return float(f"{rate:.3g}") if rate and rate <= HIGHEST_RATE else None

    def next_size(self) -> int | None:
        """No size is tried beyond one that already takes a whole epoch in a step."""
        best, tried = self.best_fixed, {trial.fixed_size or 0 for trial in self.of_fixed}
        if not (best and (own := best.fixed_size) and (size := _beyond(own, tried))):
            return None
        whole = size > own >= best.data.get("training_events", math.inf)
        return None if whole or max(round(size), 1) in tried else max(round(size), 1)

    def edges(self, chosen: Record | None, among_sizes: bool = False) -> list[str]:
        """What `chosen` has at an end of the values tried, so that a better one may lie beyond."""
        if chosen is None:
            return []
        rates = {trial.lr for trial in self.by_strategy[chosen.strategy] if trial.chosen == chosen.chosen}
        tried: dict[str, tuple[float, set[float]]] = {"learning rate": (chosen.lr, rates)}
        if among_sizes:
            tried["batch size"] = (chosen.fixed_size or 0, {trial.fixed_size or 0 for trial in self.of_fixed})
        return [
            name for name, (own, grid) in tried.items() if len(grid) > 1 and own in (min(grid), max(grid))
        ]

    def edges_of(self, run: Record) -> list[str]:
        """What tuning chose for a result at an end of the values tried. Other controls only borrow a rate."""
        if run.control and run.control.kind != "frontier":
            return self.edges(self.best_fixed, among_sizes=True) if run.control.kind == "best" else []
        return self.edges(self.choice(run.strategy))


def _beyond(best: float, tried: Iterable[float]) -> float | None:
    """The next value outward, if `best` is at an end. It goes on as the grid does: 1, 3, 10 is followed by 30."""
    grid = sorted(filter(None, tried))
    if len(grid) < 2 or best not in (grid[0], grid[-1]):
        return None
    inward = grid if best == grid[0] else grid[::-1]
    return best * best / inward[1] if len(grid) == 2 else best * inward[1] / inward[2]
