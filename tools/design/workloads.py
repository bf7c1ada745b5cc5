"""Tune the reference on each candidate workload, and choose its target: `python -m tools.design.workloads [N ...]`.

The rules look only at the reference. docs/benchmark.md states them.
"""

import json
import math
import sys
from collections.abc import Sequence
from statistics import fmean, median, stdev
from typing import Any

import numpy as np

from harness.analysis.crossing import MARGIN, Goal, levels
from harness.store.record import Record
from tools.design.trials import climb, trial

TWO_LAYERS = "tgn:layers=2,width=50,time_width=50"
CANDIDATES = [
    ("collegemsg-minutes", "tgn", 3),
    ("collegemsg-minutes", TWO_LAYERS, 2),
    ("collegemsg-minutes", "apan", 4),
    ("collegemsg-minutes", "jodie", 6),
    ("askubuntu-a2q", "jodie", 2),
    ("bitcoin-otc", "tgn", 3),
    ("bitcoin-otc", "tgat", 2),
    ("wikipedia-edges", "tgn", 3),
    ("email-eu-dept3", "dysat", 5),
    ("bitcoin-otc", "jodie", 6),
    ("bitcoin-otc", "apan", 4),
    ("bitcoin-otc", TWO_LAYERS, 2),
]
"""A dataset, a model, and the epochs at which the learning rate is tuned. These epochs take a few seconds."""
RATES = [0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1]
RATE_SEEDS, TARGET_SEEDS = range(3000, 3003), range(3010, 3020)
MOST_SPREAD, FEWEST_POINTS = 0.3, 2


def tuned_rate(cell: tuple[str, str, str], epochs: int) -> tuple[float, dict[float, float]]:
    """Return the rate with the best mean AP after `epochs` and one more."""

    def accuracy(lr: float) -> float:
        runs = [trial(*cell, seed, lr=lr, epochs=epochs + 1, evals_per_epoch=1) for seed in RATE_SEEDS]
        return fmean(levels(run, "first")[-2:].mean() if run.status == "ok" else 0.5 for run in runs)

    return climb(RATES, [0.001, 0.003], accuracy)


def highest_target(runs: Sequence[Record], points: int) -> dict[str, float]:
    """Return the highest AP that nine runs of ten sustain, after a few evaluations and at about the same epoch.

    The curves must still be rising there, so the target lies at least MARGIN under their median at the end.
    """
    last = median(levels(run, "first")[-1] for run in runs)
    for target in np.arange(math.floor(1000 * (last - MARGIN)), 500, -1) / 1000:
        reached = [cost.most for run in runs if not (cost := Goal(target).cost(run, "epoch")).missed]
        if len(reached) >= 0.9 * len(runs):
            spread, epochs = stdev(map(math.log, reached)), median(reached)
            if spread < MOST_SPREAD and epochs * points >= FEWEST_POINTS:
                return {"target": target, "reached": len(reached), "spread": spread, "median_epochs": epochs}
    return {}


def survey(dataset: str, model: str, epochs: int) -> dict[str, Any]:
    """Return a candidate's learning rate and target, with the curves that they were chosen from."""
    cell, points = (dataset, model, "fixed"), 4 if epochs < 5 else 2
    lr, tried = tuned_rate(cell, epochs)
    runs = [trial(*cell, seed, lr=lr, epochs=epochs + 2, evals_per_epoch=points) for seed in TARGET_SEEDS]
    found: dict[str, Any] = {
        "dataset": dataset,
        "model": model,
        "lr": lr,
        "accuracy_by_lr": tried,
        "evals_per_epoch": points,
    }
    found |= highest_target(runs, points) | {"heuristic": runs[0].floor}
    return found | {"curves": [levels(run, "first").round(4).tolist() for run in runs]}


if __name__ == "__main__":
    for number in [*map(int, sys.argv[1:])] or range(len(CANDIDATES)):
        print(json.dumps(survey(*CANDIDATES[number])), flush=True)
