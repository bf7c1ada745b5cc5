"""The verdicts on simulated runs whose true speedup is known. `python -m tests.calibration` prints the table."""

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from harness.analysis.comparison import Comparison
from harness.analysis.contrast import Contrast
from harness.analysis.tuning import FINALISTS, REPEAT_SEEDS, TUNING_SEED
from harness.store.design import FIRST_SEEDS, TUNE_SEEDS, Design
from harness.store.record import Point, Record, RunOptions
from harness.store.settings import Settings

EPOCHS, EVENTS = 10, 800
SPIKES, SPIKE = 0.03, 0.03
"""The share of evaluations that jump, up or down, and by how much: six times the target's margin."""
STUCK, STUCK_FOR = 0.1, 2
"""The share of runs that start slowly, and how many times as long those take."""
PRECISION = 0.15
RATES = (0.0003, 0.001, 0.003, 0.01)
SIDES = ("baseline", "other")


class Case(NamedTuple):
    name: str
    epochs: float = 1
    """How many times the baseline's epochs the other strategy needs."""
    epoch_seconds: float = 1
    spread: tuple[float, float] = (0.15, 0.15)
    """Of the logarithm of each side's epochs to the target, beyond what a seed's two runs share."""
    baseline_needs: float = 3.0
    pilots: int = 0
    plateau: float = 0
    """The standard deviation of the accuracy at which a run levels off. With it, runs end by a patience of 3."""
    diverges: tuple[float, float] = (0, 0)
    """The share of each side's runs that fall to chance, at a random time."""
    tune_seeds: int = 0
    precisions: tuple[float | None, ...] = (None, PRECISION)


CASES = (
    Case("equal strategies"),
    Case("cheaper epochs, more of them", 1.5, 0.5, (0.1, 0.3)),
    Case("one side often does not reach the target", 2.5, 0.6, (0.15, 0.3)),
    Case("one side almost never reaches it", 5, 0.8, (0.15, 0.3), precisions=(None,)),
    Case("both often do not reach it", spread=(0.3, 0.3), baseline_needs=7),
    Case("target-setting runs", 1.5, 0.5, pilots=3),
    Case("plateaus near the target, equal", plateau=0.004, pilots=3),
    Case("plateaus near the target, unequal", 1.5, 0.5, plateau=0.004, baseline_needs=2),
    Case("one side's runs diverge", 1, 0.5, diverges=(0, 0.3), precisions=(None,)),
    Case("both sides' runs diverge", diverges=(0.15, 0.15), precisions=(None,)),
    Case("tuned, equal", tune_seeds=TUNE_SEEDS),
    Case("tuned, unequal", 1, 0.5, tune_seeds=TUNE_SEEDS, pilots=3),
    Case("tuned on one seed, equal", tune_seeds=1),
)


EVALUATIONS = np.arange(1.0, EPOCHS + 1)
OPTIONS = {lr: RunOptions(settings=Settings(lr=lr), model={"name": "m"}, strategy=[]) for lr in RATES}


def scattered(rng, spread):
    """A factor whose logarithm has mean 0. It is skewed and has a second mode, where the estimator assumes a normal."""
    skewed = (rng.gamma(4) - 4) / 2
    return np.exp(spread * skewed) * STUCK_FOR ** ((rng.random() < STUCK) - STUCK)


class Simulation:
    """One comparison, run as a sweep would run it: the tuning, the target-setting runs, and then the seeds."""

    def __init__(self, rng, case):
        self.rng, self.case, self.shared = rng, case, {}
        # Each side's best rate lies somewhere between the grid's points, and the same for equal strategies.
        self.ideal = np.exp(rng.uniform(np.log(RATES[1]) - 0.5, np.log(RATES[2]) + 0.5, 2))
        if case.epochs == case.epoch_seconds == 1:
            self.ideal[1] = self.ideal[0]
        self.comparison = Comparison("d", "m", "default", "tuned", runs={side: [] for side in SIDES})
        self.rates = [self._tune(side) if case.tune_seeds else RATES[1] for side in (0, 1)]
        self.comparison.pilots = [
            self._run(0, TUNING_SEED + 1 + n, self.rates[0]) for n in range(case.pilots)
        ]

    def _slowed(self, side, lr):
        """By a rate that is not the ideal one: 1.2 times at a third or three times of it, and twice at nine times."""
        return np.exp(0.15 * np.log(lr / self.ideal[side]) ** 2) if self.case.tune_seeds else 1

    @property
    def truth(self):
        """With each side at the best rate of the grid, whichever rate its tuning chose."""
        theirs, own = (min(self._slowed(side, lr) for lr in RATES) for side in (0, 1))
        return theirs / (own * self.case.epochs * self.case.epoch_seconds)

    def _run(self, side, seed, lr):
        """A curve that rises to about 0.9, with noise, spikes and a drifting clock."""
        rng, case, count = self.rng, self.case, len(EVALUATIONS)
        needs = self.shared.setdefault(seed, case.baseline_needs * rng.lognormal(0, 0.15))
        needs *= scattered(rng, case.spread[side]) * case.epochs**side * self._slowed(side, lr)
        results = (
            rng.normal(0.9, case.plateau) - 0.4 * 80 ** -(EVALUATIONS / needs) + rng.normal(0, 0.001, count)
        )
        results += SPIKE * rng.choice([-1, 0, 1], count, p=[SPIKES / 2, 1 - SPIKES, SPIKES / 2])
        if rng.random() < case.diverges[side]:
            results[rng.uniform(1, EPOCHS) < EVALUATIONS] = 0.5
        curve, best, speed = [], (0, 0), case.epoch_seconds**side * rng.uniform(0.85, 1.15)
        for epoch, result in zip(EVALUATIONS.tolist(), results.tolist(), strict=True):
            counts = {"epoch": epoch, "events": epoch * EVENTS, "steps": epoch * 8}
            curve.append(Point.model_construct(**counts, train_seconds=epoch * speed, val={"ap": result}))
            best = max(best, (result, epoch))
            if case.plateau and epoch - best[1] >= 3:
                break
        return Record.model_construct(
            seed=seed, model="m", strategy=SIDES[side], curve=curve, options=OPTIONS[lr]
        )

    def _tune(self, side):
        self.comparison.trials += [self._run(side, TUNING_SEED, lr) for lr in RATES]
        finalists = replace(self.comparison, runs={}).tuning.ranked(SIDES[side])[:FINALISTS]
        for seed in range(REPEAT_SEEDS, REPEAT_SEEDS + self.case.tune_seeds - 1):
            self.comparison.trials += [self._run(side, seed, each.lr) for each in finalists]
        return replace(self.comparison, runs={}).tuning.choice(SIDES[side]).lr

    def _with_seeds(self, seeds):
        for side, runs in enumerate(self.comparison.runs.values()):
            runs += [self._run(side, seed, self.rates[side]) for seed in range(len(runs), seeds)]
        return replace(self.comparison, added=set(range(FIRST_SEEDS, seeds)))

    def contrast(self, precision):
        """Five seeds, and then as many more as the interval's width asks for."""
        comparison = self._with_seeds(FIRST_SEEDS)
        if precision and (seeds := comparison.seeds_for(precision)) > FIRST_SEEDS:
            comparison = self._with_seeds(min(seeds, Design().max_seeds))
        return Contrast(comparison, "other", "baseline")


def calibrate(each=200, seed=0):
    """A row for each case, with five seeds and with seeds added. An unknown speedup has no interval to count."""
    rng, rows = np.random.default_rng(seed), []
    for case in CASES:
        for precision in case.precisions:
            simulations = [Simulation(rng, case) for _ in range(each)]
            pairs = [(one.contrast(precision), one.truth) for one in simulations]
            given = [
                (pair.to_target, truth)
                for pair, truth in pairs
                if not np.isnan(pair.to_target.low + pair.to_target.high)
            ]
            seeds = [len(pair.comparison.runs["other"]) for pair, _ in pairs]
            rows.append(
                {
                    "case": case,
                    "precision": precision,
                    "truth": np.exp(np.mean([np.log(truth) for _, truth in pairs])),
                    "seeds": np.mean(seeds),
                    "missed": 1 - sum(pair.comparison.reached("other") for pair, _ in pairs) / sum(seeds),
                    "intervals": len(given),
                    "covered": sum(found.low <= truth <= found.high for found, truth in given),
                    "answers": Counter(pair.answer for pair, _ in pairs),
                }
            )
    return rows


def as_markdown(rows):
    words = ("faster", "slower", "tie", "undecided", "diverged")
    return "\n".join(
        f"| {row['case'].name} | {row['truth']:.2f} | {'added, to ' * bool(row['precision'])}{row['seeds']:.0f} "
        f"| {row['missed']:.0%} | {row['covered']} of {row['intervals']} "
        f"| {' / '.join(str(row['answers'][word]) for word in words)} |"
        for row in rows
    )


if __name__ == "__main__":
    table = calibrate()
    print(as_markdown(table))
    print(f"Covered: {sum(row['covered'] for row in table)} of {sum(row['intervals'] for row in table)}")
