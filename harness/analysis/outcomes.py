"""What became of one run: whether it reached the target, diverged or failed, and whether other work disturbed it."""

import math
from typing import Literal

import numpy as np

from harness.analysis.crossing import ROUNDING, Goal, column, levels
from harness.store.record import Record

Outcome = Literal[
    "reached", "reached at once", "not reached", "diverged", "crashed", "refused", "lost", "skipped"
]
"""`reached at once` is at the first evaluation. `crashed` is by the run's own fault, and `lost` by the machine's.

A `refused` run broke a rule of the closed leaderboard.
"""
REACHED: tuple[Outcome, ...] = ("reached", "reached at once")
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


def outcome_of(run: Record, goal: Goal) -> Outcome:
    """Return what became of the run. A run that diverges at any time does not count as having reached the target."""
    if run.status == "skipped":
        return "skipped"
    if run.refused:
        return "refused"
    if has_diverged(run):
        return "diverged"
    if run.status == "failed":
        return "crashed" if run.crashed or run.out_of_time else "lost"
    cost = goal.cost(run)
    if cost.missed:
        return "not reached"
    return "reached" if cost.least > 0 else "reached at once"
