"""Tune the size and the learning rate of fixed batches on each workload: `python -m tools.design.best_fixed`.

The search takes the best size at the reference's rate, and then the best rate at that size.
"""

import json
import math
from statistics import geometric_mean
from typing import Any

from harness.analysis.crossing import Goal, Stop
from harness.analysis.outcomes import REACHED, outcome_of
from harness.store.benchmark import Workload, current
from harness.store.record import Record
from tools.design.trials import climb, trial
from tools.design.workloads import RATES, TARGET_SEEDS

SIZES, SEEDS = [50, 100, 200, 450, 900, 1800, 3600], TARGET_SEEDS[:3]
SLOWEST = 1.25
"""A run that needs over this multiple of the reference's time cannot win, and is stopped."""


def seconds_to(goal: Goal, run: Record) -> float:
    """Return the run's training time to the goal, which is infinite if the run did not reach the goal."""
    return goal.spent(run) if outcome_of(run, goal) in REACHED else math.inf


def search(workload: Workload) -> dict[str, Any]:
    """Return the workload's best size and learning rate, with the speedup of every value that was tried."""
    goals = [Goal(target) for target in workload.targets]
    settings = workload.settings.model_dump(include={"epochs", "evals_per_epoch"})

    def seconds(size: int, lr: float, limit: float | None = None) -> float:
        cell = (workload.dataset, workload.model, f"fixed:size={size}")
        # A lower target needs the evaluations that a sparse run would leave out.
        stop = Stop(goals[-1], 0, limit, sparse=len(goals) == 1)
        runs = [trial(*cell, seed, stop, lr=lr, **settings) for seed in SEEDS]
        times = [seconds_to(goal, run) for goal in goals for run in runs]
        return geometric_mean(min(time, 2 * limit) if limit else time for time in times)

    usual = seconds(900, workload.settings.lr)

    def speedup(size: int, lr: float) -> float:
        return 1 if (size, lr) == (900, workload.settings.lr) else usual / seconds(size, lr, SLOWEST * usual)

    size, by_size = climb(SIZES, [450, 900], lambda size: speedup(size, workload.settings.lr))
    lr, by_lr = climb(RATES, [workload.settings.lr], lambda lr: speedup(size, lr))
    return {
        "workload": workload.name,
        "size": size,
        "lr": lr,
        "speedup_by_size": by_size,
        "speedup_by_lr": by_lr,
    }


if __name__ == "__main__":
    for workload in current().workloads:
        print(json.dumps(search(workload)), flush=True)
