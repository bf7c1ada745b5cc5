"""The time to accuracy: the accuracy that a run sustains, the target accuracy, and when a run reaches the target.

There are two rules for reaching the target. Under `first`, any one evaluation counts. Under `held`, the accuracy must
be sustained for the next epoch.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from harness.store.design import Crossing
from harness.store.record import Point, Record

MARGIN = 0.005
Unit = Literal["train_seconds", "epoch", "steps", "events"]
ROUNDING = 1e-9


class Cost(NamedTuple):
    """What a run needed to reach the target lies in [least, most]. The two are equal where it was measured."""

    least: float
    most: float

    @property
    def missed(self) -> bool:
        return self.most == math.inf


def median(values: Iterable[float | None]) -> float:
    """Return the median of the values that are known, or NaN if none is."""
    known = [value for value in values if value is not None]
    return float(np.median(known)) if known else math.nan


def best_point(run: Record) -> Point:
    if run.best is not None:
        return run.curve[run.best]
    return max(run.curve, key=lambda point: point.val[run.metric] or 0)


def column(run: Record, unit: Unit) -> np.ndarray:
    return np.array([getattr(point, unit) for point in run.curve], dtype=float)


def levels(run: Record, crossing: Crossing) -> np.ndarray:
    """Return the accuracy that counts at each evaluation: the validation result, or under `held` the sustained one.

    The sustained accuracy is the least of three values: the result, the mean result over the next epoch of training,
    and the result at the next end of an epoch. So a spike does not count. Near the end of a run, the run's last epoch
    replaces the next epoch. A rising curve is therefore left unchanged, apart from its last result.
    """
    results = np.array([point.val[run.metric] or 0 for point in run.curve], dtype=float)
    if crossing == "first" or len(results) < 2:
        return results
    epochs = column(run, "epoch")
    # Each result is weighted by the training since the evaluation before it.
    edges = np.concatenate([[0], epochs])
    area = np.concatenate([[0], np.cumsum(results * np.diff(edges))])
    start = np.minimum(epochs, max(epochs[-1] - 1, 0))
    end = np.minimum(start + 1, epochs[-1])
    own = (epochs - np.maximum(edges[:-1], start)).clip(min=0)
    total, span = (
        np.interp(end, edges, area) - np.interp(start, edges, area) - own * results,
        end - start - own,
    )
    before = np.concatenate([results[:1], results[:-1]])
    mean = np.divide(total, span, out=before, where=span > ROUNDING)
    at_end = np.interp(np.floor(start + ROUNDING) + 1, epochs, results)
    return np.minimum.reduce([results, mean.round(12), at_end])


@dataclass(frozen=True)
class Goal:
    """A target accuracy, and the rule by which a run reaches it. The target is NaN if no run could set it."""

    target: float
    crossing: Crossing = "held"

    @classmethod
    def set_by(cls, runs: Sequence[Record], crossing: Crossing) -> "Goal":
        """Return the goal whose target is the median of the finished runs' highest accuracies, less MARGIN."""
        highest = (float(levels(run, crossing).max()) for run in runs if run.status == "ok")
        return cls(median(highest) - MARGIN, crossing)

    def cost(self, run: Record, unit: Unit = "train_seconds") -> Cost:
        """Return a lower and an upper bound on what the run spent to reach the target, in the given unit.

        The bounds are usually equal. The lower bound is 0 if the first evaluation was already at the target, and the
        upper bound is infinite if the run never got there.
        """
        found, spent = levels(run, self.crossing), column(run, unit).tolist()
        reached = np.flatnonzero(found >= self.target)
        if not len(reached):
            # The last results may be above the target, with too little training after them to tell.
            under = np.flatnonzero(levels(run, "first") < self.target)
            return Cost(spent[under[-1] if len(under) else -1], math.inf)
        point = reached[0]
        if self.crossing == "first":
            return Cost(spent[point], spent[point])
        if point == 0:
            return Cost(0, spent[0])
        between = float(np.interp(self.target, found[point - 1 : point + 1], spent[point - 1 : point + 1]))
        return Cost(between, between)

    def spent(self, run: Record, unit: Unit = "train_seconds") -> float:
        """Return what the run spent until it reached the target. If it did not, return the least that it needs."""
        cost = self.cost(run, unit)
        return cost.least if cost.missed else cost.most

    def is_settled(self, run: Record, seconds: float) -> bool:
        """Return whether more training could change neither the time to the target nor the accuracy after `seconds`."""
        if not run.curve:
            return False
        epochs = column(run, "epoch")
        final = epochs <= epochs[-1] - (self.crossing == "held") + ROUNDING
        reached, late = levels(run, self.crossing) >= self.target, column(run, "train_seconds") >= seconds
        return bool((reached & final).any() and (late & final).any())

    def attained(self, run: Record) -> np.ndarray:
        """Return the highest accuracy that has counted so far, at each evaluation."""
        return np.maximum.accumulate(levels(run, self.crossing))


class Stop(NamedTuple):
    """When a run may end before its epochs do."""

    goal: Goal
    seconds: float | None = 0.0
    """The run stops only once its sustained accuracy at this training time is final. With None, it never stops early.
    """
    limit: float | None = None
    """The training time that the run gets. The run may pass the limit to confirm that it has reached the goal."""
    steps: float | None = None
    """The run goes on past `limit` while it has taken fewer steps than this, since it may still win in steps."""

    def has_arrived(self, run: Record) -> bool:
        return self.seconds is not None and self.goal.is_settled(run, self.seconds)

    def is_out_of_time(self, run: Record) -> bool:
        if self.limit is None or not run.curve or run.curve[-1].train_seconds < self.limit:
            return False
        if run.curve[-1].steps < (self.steps or 0):
            return False
        is_under_target = (run.curve[-1].val[run.metric] or 0) < self.goal.target
        return is_under_target or self.goal.is_settled(run, 0)
