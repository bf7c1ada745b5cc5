"""What became of one run: it reached the target or did not, diverged, was disturbed by other work, or failed."""

import math
from typing import Literal

import numpy as np

from harness.analysis.crossing import ROUNDING, Goal, Unit, column, levels
from harness.analysis.estimator import NEVER, Cost
from harness.store.record import Record

Outcome = Literal["reached", "not reached", "diverged", "disturbed", "failed", "skipped"]
DISTURBED = 0.05
"""A run is disturbed if other work took more than this share of its training time."""
FALL, FALL_IN_NOISE = 0.1, 1.5
"""A diverged run has lost this much accuracy, and at least this much over the root of the validation events."""
CHANCE = 0.52
"""An AP up to this is no better than guessing."""


def was_disturbed(run: Record) -> bool:
    return run.status == "ok" and (run.disturbed_share or 0) > DISTURBED


def undisturbed(runs: list[Record]) -> list[Record]:
    return [run for run in runs if not was_disturbed(run)]


def has_diverged(run: Record) -> bool:
    """Whether the run's numbers overflowed, or its accuracy collapsed for a whole epoch or at its end."""
    if run.status != "ok":
        return run.not_finite
    collapsed, epochs = _collapsed(run), column(run, "epoch")
    for first in np.flatnonzero(collapsed):
        an_epoch_later = np.searchsorted(epochs, epochs[first] + 1 - ROUNDING)
        if collapsed[first : an_epoch_later + 1].all():
            return True
    return False


def _collapsed(run: Record) -> np.ndarray:
    """At each evaluation: is the result far below the sustained accuracy so far, or has it fallen to chance?"""
    validated = run.data.get("val_end", math.inf) - run.data.get("train_end", 0)
    far, results = max(FALL, FALL_IN_NOISE / math.sqrt(validated)), levels(run, "first")
    fell_far = np.maximum.accumulate(levels(run, "held")) - results > far
    fell = np.maximum.accumulate(results) - results > far / 2
    at_chance = np.array([(point.val.get("ap") or 0) <= CHANCE for point in run.curve])
    all_scores_equal = [bool(p.steps) and p.val.get("auc") == p.val.get("ap") == 0.5 for p in run.curve]
    return fell_far | (fell & at_chance) | np.array(all_scores_equal)


def cost_of(run: Record, goal: Goal, unit: Unit, budget: float) -> Cost:
    """What a run needed to reach the goal. A crashed run is taken to need more than `budget`."""
    if has_diverged(run):
        return found if run.curve and not (found := goal.cost(run, unit)).missed else NEVER
    return goal.cost(run, unit) if run.status == "ok" else Cost(budget, math.inf)


def outcome_of(run: Record, goal: Goal) -> Outcome:
    """The first that holds of: diverged, failed or skipped, disturbed, and reached or not."""
    if has_diverged(run):
        return "diverged"
    if run.status != "ok":
        return run.status
    if was_disturbed(run):
        return "disturbed"
    return "not reached" if goal.cost(run).missed else "reached"
