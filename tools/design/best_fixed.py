"""Tune the size and the learning rate of fixed batches on each workload: `python -m tools.design.best_fixed`.

The search takes the best size at the reference's rate, and then the best rate at that size. It times its runs.
"""

import json
from functools import cache
from statistics import geometric_mean
from typing import Any

from harness.analysis.crossing import Goal
from harness.store.benchmark import Workload, current
from tools.design.trials import SEEDS, climb, ratios, trial

SIZES = [50, 100, 200, 450, 900, 1800, 3600]
RATES = [0.00003, 0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1]
SLOWEST = 1.25
"""A run is stopped at this multiple of the reference's time, and then counts as not reaching its further targets."""


def search(workload: Workload) -> dict[str, Any]:
    """Return the workload's best size and learning rate, with the score of every value that was tried."""
    references = [trial(workload, "fixed", seed) for seed in SEEDS]

    @cache
    def score(size: int, lr: float) -> float:
        if (size, lr) == (900, workload.settings.lr):
            return 1
        found = []
        for reference in references:
            limit = SLOWEST * Goal(workload.targets[-1]).spent(reference)
            run = trial(workload, f"fixed:size={size}", reference.seed, limit, lr=lr)
            found += ratios(workload, run, reference, "train_seconds")
        return geometric_mean(found)

    size, by_size = climb(SIZES, [450, 900], lambda size: score(size, workload.settings.lr))
    lr, by_lr = climb(RATES, [workload.settings.lr], lambda lr: score(size, lr))
    return {"workload": workload.name, "size": size, "lr": lr, "score_by_size": by_size, "score_by_lr": by_lr}


if __name__ == "__main__":
    for workload in current().workloads:
        print(json.dumps(search(workload)), flush=True)
