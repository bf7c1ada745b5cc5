"""The referee on simulated runs whose true speedup is known. `python -m tests.calibration` prints the table."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from harness.analysis.answers import answer, seeds_for_precision
from harness.analysis.crossing import Goal
from harness.analysis.estimator import speedup
from harness.store.design import FIRST_SEEDS, Design
from harness.store.record import Point, Record
from harness.store.settings import Settings

EPOCHS, EVENTS = 10, 800
SPIKES, SPIKE = 0.03, 0.03
"""The share of marks that jump, up or down, and by how much: six times the target's margin."""
PRECISION = 0.15


class Case(NamedTuple):
    name: str
    epochs: float
    """How many times the baseline's the other series needs."""
    epoch_seconds: float
    spread: tuple[float, float]
    """Of the logarithm of each series' epochs to the target, beyond what a seed's two runs share."""
    baseline_needs: float = 3.0

    @property
    def truth(self):
        return 1 / (self.epochs * self.epoch_seconds)


CASES = (
    Case("equal series", 1, 1, (0.15, 0.15)),
    Case("cheaper epochs, more of them", 1.5, 0.5, (0.1, 0.3)),
    Case("one series often misses", 2.5, 0.6, (0.15, 0.3)),
    Case("one series nearly always misses", 5, 0.8, (0.15, 0.3)),
    Case("both often miss", 1, 1, (0.3, 0.3), baseline_needs=7),
)


def _marks():
    marks = [0]
    while marks[-1] < EPOCHS * EVENTS:
        marks.append(Settings().next_mark(marks[-1], EVENTS))
    return np.array(marks[1:]) / EVENTS


MARKS = _marks()


def simulated(rng, seed, needs, epoch_seconds):
    """A curve that rises to 0.9 and passes 0.895 after `needs` epochs, with noise, spikes and a drifting clock."""
    results = 0.9 - 0.4 * 80 ** -(MARKS / needs) + rng.normal(0, 0.001, len(MARKS))
    results += SPIKE * rng.choice([-1, 0, 1], len(MARKS), p=[SPIKES / 2, 1 - SPIKES, SPIKES / 2])
    seconds = MARKS * epoch_seconds * rng.lognormal(0, 0.1)
    curve = [
        Point.model_construct(epoch=epoch, train_seconds=spent, val={"ap": result})
        for epoch, spent, result in zip(MARKS.tolist(), seconds.tolist(), results.tolist(), strict=True)
    ]
    return Record.model_construct(seed=seed, curve=curve)


def compared(rng, case, precision):
    """As a sweep does it: five seeds fix the target, and then as many more as the interval's width asks for."""
    baseline, other = [], []

    def run_until(seeds):
        for seed in range(len(baseline), seeds):
            shared, own = case.baseline_needs * rng.lognormal(0, 0.15), rng.lognormal(0, case.spread)
            baseline.append(simulated(rng, seed, shared * own[0], 1))
            other.append(simulated(rng, seed, shared * own[1] * case.epochs, case.epoch_seconds))

    run_until(FIRST_SEEDS)
    goal = Goal.set_by(baseline, "held")
    found = speedup(goal.costs(baseline), goal.costs(other))
    if precision and (seeds := seeds_for_precision(found, precision)) > FIRST_SEEDS:
        run_until(min(seeds, Design().max_seeds))
        found = speedup(goal.costs(baseline), goal.costs(other))
    return found


def calibrate(each=200):
    """A row for each case, with five seeds and with seeds added. No interval counts as one that covers nothing."""
    rng, rows = np.random.default_rng(0), []
    for case in CASES:
        for precision in (None, PRECISION):
            found = [compared(rng, case, precision) for _ in range(each)]
            given = [one for one in found if not np.isnan(one.value)]
            rows.append(
                {
                    "case": case,
                    "precision": precision,
                    "seeds": np.mean([one.seeds for one in found]),
                    "missed": np.mean([one.misses / one.seeds for one in found]),
                    "intervals": len(given),
                    "covered": sum(one.low <= case.truth <= one.high for one in given),
                    "answers": Counter(map(answer, found)),
                }
            )
    return rows


def as_markdown(rows):
    return "\n".join(
        f"| {row['case'].name} | {row['case'].truth:.2f} | {'added, to ' * bool(row['precision'])}{row['seeds']:.0f} "
        f"| {row['missed']:.0%} | {row['covered']} of {row['intervals']} "
        f"| {' / '.join(str(row['answers'][word]) for word in ('faster', 'slower', 'tie', 'undecided'))} |"
        for row in rows
    )


if __name__ == "__main__":
    table = calibrate()
    print(as_markdown(table))
    print(f"Covered: {sum(row['covered'] for row in table)} of {sum(row['intervals'] for row in table)}")
