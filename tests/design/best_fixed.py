"""Tune the size and the learning rate of fixed batches on each workload: `python -m tests.design.best_fixed`.

The search takes the best size at the reference's rate, and then the best rate at that size.
"""

import json
from statistics import geometric_mean

from harness.analysis.benchmark.pairs import time_to_target
from harness.analysis.crossing import Goal, Stop
from harness.store.benchmark import current
from tests.design.trials import climb, trial
from tests.design.workloads import RATES, TARGET_SEEDS

SIZES, SEEDS = [50, 100, 200, 450, 900, 1800, 3600], TARGET_SEEDS[:3]
SLOWEST = 1.25
"""A run that needs over this multiple of the reference's time cannot win, and is stopped."""


def search(workload):
    goal, settings = (
        Goal(workload.target),
        workload.settings.model_dump(include={"epochs", "evals_per_epoch"}),
    )

    def seconds(size, lr, limit=None):
        cell, stop = (
            (workload.dataset, workload.model, f"fixed:size={size}"),
            Stop(goal, 0, limit, sparse=True),
        )
        times = [time_to_target(trial(*cell, seed, stop, lr=lr, **settings), goal) for seed in SEEDS]
        return geometric_mean(min(time, 2 * limit) if limit else time for time in times)

    usual = seconds(900, workload.settings.lr)

    def speedup(size, lr):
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
