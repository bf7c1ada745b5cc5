"""Judging the trials of a grid, and growing it. The sweep and the report both decide here, from records alone."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from harness.analysis.crossing import Goal, column, levels
from harness.store.record import Crossing, Record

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
    return trial.options.get("time_limit") or math.inf


@dataclass(frozen=True)
class Judge:
    """The soonest to the goal wins; and where none reaches it, or there is no target, the one with the best score."""

    goal: Goal

    @classmethod
    def of(cls, trials: Sequence[Record], crossing: Crossing, given: float | None) -> "Judge":
        """The best of the first strategy's trials sets the target. Under `first`, scores alone count."""
        if crossing == "first":
            return cls(Goal(math.nan, crossing))
        own = [trial for trial in trials if trial.strategy == trials[0].strategy and trial.status == "ok"]
        best = max((Goal.set_by([trial], crossing).target for trial in own), default=math.nan)
        return cls(Goal(given or best, crossing))

    @property
    def has_target(self) -> bool:
        return not math.isnan(self.goal.target)

    def score(self, trial: Record) -> float | None:
        return score(trial, self.goal.crossing)

    def seconds(self, trial: Record) -> float:
        needed = self.goal.cost(trial).most if trial.status == "ok" else math.inf
        return needed if needed <= _limit(trial) else math.inf

    def winner(self, trials: Iterable[Record]) -> Record | None:
        """The first of the best; None if all failed."""
        finished = [trial for trial in trials if trial.status == "ok"]
        return min(finished, key=lambda trial: (self.seconds(trial), -(self.score(trial) or 0)), default=None)

    def next_rate(self, trials: Sequence[Record]) -> float | None:
        best = self.winner(trials)
        rate = best and _beyond(best.lr, {trial.lr for trial in trials})
        return float(f"{rate:.3g}") if rate and rate <= HIGHEST_RATE else None

    def next_size(self, trials: Sequence[Record]) -> int | None:
        """Of trials of plain fixed batches. No size is tried beyond one that already takes a whole epoch in a step."""
        best, tried = self.winner(trials), set(filter(None, map(fixed_size, trials)))
        if not (best and (own := fixed_size(best)) and (size := _beyond(own, tried))):
            return None
        whole = size > own >= best.data.get("training_events", math.inf)
        return None if whole or max(round(size), 1) in tried else max(round(size), 1)


def _beyond(best: float, tried: Iterable[float]) -> float | None:
    """The next value outward, if `best` is at an end. It goes on as the grid does: 1, 3, 10 is followed by 30."""
    grid = sorted(filter(None, tried))
    if len(grid) < 2 or best not in (grid[0], grid[-1]):
        return None
    inward = grid if best == grid[0] else grid[::-1]
    return best * best / inward[1] if len(grid) == 2 else best * inward[1] / inward[2]


def fixed_size(record: Record) -> int | None:
    return None if record.chosen else plain_size(record.options["strategy"])


def plain_size(parts: Sequence[Mapping[str, Any]]) -> int | None:
    """From a strategy's resolved options: the size of plain fixed batches, and None for any other strategy."""
    first, *others = parts
    plain = first["name"] == "fixed" and not (others or first["refresh"]) and first["lr_scale"] == "none"
    return first["size"] if plain else None


def edges(chosen: Record, trials: Sequence[Record]) -> list[str]:
    """What `chosen` has at an end of the values tried, so that a better one may lie beyond."""
    rates = {
        trial.lr for trial in trials if (trial.strategy, trial.chosen) == (chosen.strategy, chosen.chosen)
    }
    tried = {"learning rate": (chosen.lr, rates)}
    if size := fixed_size(chosen):
        tried["batch size"] = (size, set(filter(None, map(fixed_size, trials))))
    return [name for name, (own, grid) in tried.items() if len(grid) > 1 and own in (min(grid), max(grid))]
