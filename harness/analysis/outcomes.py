"""What became of one run: it reached the target or did not, diverged, was disturbed by other work, or failed."""

import math
from typing import Literal

from harness.analysis.crossing import Goal, Unit, levels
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
    """Whether the run's numbers overflowed, or it ended far below its sustained accuracy, or fell to chance."""
    if run.status != "ok" or not run.curve[-1].steps:
        return run.not_finite
    validated = run.data.get("val_end", math.inf) - run.data.get("train_end", 0)
    far = max(FALL, FALL_IN_NOISE / math.sqrt(validated))
    results, last = levels(run, "first"), run.curve[-1].val
    at_chance = (last.get("ap") or 0) <= CHANCE and results.max() - results[-1] > far / 2
    all_scores_equal = last.get("auc") == last.get("ap") == 0.5
    return bool(levels(run, "held").max() - results[-1] > far or at_chance or all_scores_equal)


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
