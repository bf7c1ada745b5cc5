"""Test the intervals on simulated comparisons whose true speedup is known.

`python -m tools.calibration` writes results/published/calibration/coverage.csv, which the manual quotes.
"""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from harness.analysis.comparison import Comparison
from harness.analysis.runs import rows_of
from harness.analysis.score import WORST, Estimate, score, seeds_for_precision
from harness.analysis.tuning import FINALISTS, REPEAT_SEEDS, TUNING_SEED
from harness.store.design import FIRST_SEEDS, TUNE_SEEDS, Design
from harness.store.record import Plugin, Point, Record, RunOptions
from harness.store.settings import Settings
from harness.table import as_csv

PUBLISHED = Path(__file__).parents[1] / "results/published/calibration/coverage.csv"
EPOCHS, EVENTS = 10, 800
SPIKES, SPIKE = 0.03, 0.03
"""The share of evaluations that jump, up or down, and by how much: six times the target's margin."""
STUCK, STUCK_FOR = 0.1, 2
"""The share of runs that start slowly, and how many times as long those take."""
DRIFT = 0.15
"""The machine's speed during a run differs from its usual speed by up to this share."""
PRECISION = 0.15
RATES = (0.0003, 0.001, 0.003, 0.01)
SIDES = ("baseline", "other")
OTHER = SIDES.index("other")
EVALUATIONS = np.arange(1.0, EPOCHS + 1)
OPTIONS = {lr: RunOptions(settings=Settings(lr=lr), model=Plugin(name="m"), strategy=[]) for lr in RATES}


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

    @property
    def is_copy(self) -> bool:
        """Whether the other strategy is the baseline under another name, with random numbers of its own."""
        return self.epochs == self.epoch_seconds == 1 and self.diverges[0] == self.diverges[1]


CASES = (
    Case("a copy"),
    Case("cheaper epochs, more of them", 1.5, 0.5, (0.1, 0.3)),
    Case("one side often does not reach the target", 2.5, 0.6, (0.15, 0.3)),
    Case("one side almost never reaches the target", 5, 0.8, (0.15, 0.3)),
    Case("a copy; both often do not reach the target", spread=(0.3, 0.3), baseline_needs=7),
    Case("target-setting runs", 1.5, 0.5, pilots=3),
    Case("a copy; plateaus near the target", plateau=0.004, pilots=3),
    Case("plateaus near the target", 1.5, 0.5, plateau=0.004, baseline_needs=2),
    Case("one side's runs diverge", 1, 0.5, diverges=(0, 0.3)),
    Case("a copy; both sides' runs diverge", diverges=(0.15, 0.15)),
    Case("a copy; tuned", tune_seeds=TUNE_SEEDS),
    Case("tuned", 1, 0.5, tune_seeds=TUNE_SEEDS, pilots=3),
    Case("a copy; tuned on one seed", tune_seeds=1),
)


def scattered(rng: np.random.Generator, spread: float, size: int | None = None) -> Any:
    """Draw a factor whose logarithm has mean 0. It is skewed and has a second mode, unlike the estimator's model."""
    skewed = (rng.gamma(4, size=size) - 4) / 2
    return np.exp(spread * skewed) * STUCK_FOR ** ((rng.random(size) < STUCK) - STUCK)


class Simulation:
    """One comparison, run as a sweep would run it: the tuning, the target-setting runs, and then the seeds."""

    def __init__(self, rng: np.random.Generator, case: Case) -> None:
        self.rng, self.case = rng, case
        self.shared: dict[int, float] = {}
        """The epochs that each seed needs, before each side's own scatter."""
        # Each side's best rate lies somewhere between the grid's points.
        self.ideal = np.exp(rng.uniform(np.log(RATES[1]) - 0.5, np.log(RATES[2]) + 0.5, 2))
        if case.is_copy:
            self.ideal[1] = self.ideal[0]
        self.comparison = Comparison("d", "m", "default", "tuned", runs={side: [] for side in SIDES})
        self.rates = [self._tune(side) if case.tune_seeds else RATES[1] for side in (0, 1)]
        self.comparison.pilots = [
            self._run(0, TUNING_SEED + 1 + n, self.rates[0]) for n in range(case.pilots)
        ]

    def _slowed(self, side: int, lr: float) -> float:
        """A rate of a third or three times the ideal rate needs 1.2 times as long, and nine times it twice as long."""
        return np.exp(0.15 * np.log(lr / self.ideal[side]) ** 2) if self.case.tune_seeds else 1

    def truth(self, draws: int = 4000) -> float:
        """Return the score that endless seeds and epochs would give, with each side at the grid's best rate."""
        case, rng = self.case, self.rng
        seconds = []
        for side in (0, 1):
            slowed = min(self._slowed(side, lr) for lr in RATES)
            if side == OTHER:
                slowed *= case.epochs * case.epoch_seconds
            seconds.append(
                slowed * scattered(rng, case.spread[side], draws) * rng.uniform(1 - DRIFT, 1 + DRIFT, draws)
            )
        ratios = np.maximum(seconds[0] / seconds[1], WORST)
        if not case.is_copy:  # a copy diverges as often as the baseline does, and is still as fast
            ratios[rng.random(draws) < case.diverges[1]] = WORST
        return float(np.exp(np.log(ratios).mean()))

    def _run(self, side: int, seed: int, lr: float) -> Record:
        """Make a curve that rises to about 0.9, with noise, spikes and a drifting clock."""
        rng, case, count = self.rng, self.case, len(EVALUATIONS)
        needs = self.shared.setdefault(seed, case.baseline_needs * rng.lognormal(0, 0.15))
        needs *= scattered(rng, case.spread[side]) * self._slowed(side, lr)
        epoch_seconds = 1.0
        if side == OTHER:
            needs *= case.epochs
            epoch_seconds = case.epoch_seconds
        results = (
            rng.normal(0.9, case.plateau) - 0.4 * 80 ** -(EVALUATIONS / needs) + rng.normal(0, 0.001, count)
        )
        results += SPIKE * rng.choice([-1, 0, 1], count, p=[SPIKES / 2, 1 - SPIKES, SPIKES / 2])
        if rng.random() < case.diverges[side]:
            results[rng.uniform(1, EPOCHS) < EVALUATIONS] = 0.5
        curve, best = [], (0.0, 0.0)
        speed = epoch_seconds * rng.uniform(1 - DRIFT, 1 + DRIFT)
        for epoch, result in zip(EVALUATIONS.tolist(), results.tolist(), strict=True):
            counts = {
                "epoch": epoch,
                "events": epoch * EVENTS,
                "steps": epoch * 8,
                "train_seconds": epoch * speed,
            }
            curve.append(Point.model_construct(**counts, train_loss=None, val={"ap": result}))
            best = max(best, (result, epoch))
            if case.plateau and epoch - best[1] >= 3:
                break
        names: dict[str, Any] = {
            "id": f"{side} {seed} {lr}",
            "model": "m",
            "strategy": SIDES[side],
            "engine": "tuned",
        }
        return Record.model_construct(**names, seed=seed, curve=curve, options=OPTIONS[lr])

    def _tune(self, side: int) -> float:
        self.comparison.trials += [self._run(side, TUNING_SEED, lr) for lr in RATES]
        finalists = replace(self.comparison, runs={}).tuning.ranked(SIDES[side])[:FINALISTS]
        for seed in range(REPEAT_SEEDS, REPEAT_SEEDS + self.case.tune_seeds - 1):
            self.comparison.trials += [self._run(side, seed, each.lr) for each in finalists]
        chosen = replace(self.comparison, runs={}).tuning.choice(SIDES[side])
        assert chosen
        return chosen.lr

    def _with_seeds(self, seeds: int) -> Comparison:
        for side, runs in enumerate(self.comparison.runs.values()):
            runs += [self._run(side, seed, self.rates[side]) for seed in range(len(runs), seeds)]
        return replace(self.comparison, added=set(range(FIRST_SEEDS, seeds)))

    def speedup(self, precision: float | None) -> Estimate:
        """Run five seeds, and with a `precision` as many more as the interval's width asks for."""
        rows = rows_of(self._with_seeds(FIRST_SEEDS), "other")
        if precision and (seeds := seeds_for_precision(rows, precision)) > FIRST_SEEDS:
            rows = rows_of(self._with_seeds(min(seeds, Design().max_seeds)), "other")
        return score(rows)


def calibrate(each: int = 400, seed: int = 0) -> pd.DataFrame:
    """Return a row for each case, once with five seeds and once with seeds added."""
    rng, rows = np.random.default_rng(seed), []
    for case in CASES:
        for precision in (None, PRECISION):
            simulations = [Simulation(rng, case) for _ in range(each)]
            found = [(one.speedup(precision), one.truth()) for one in simulations]
            answers = Counter(estimate.answer for estimate, _ in found)
            row = {"case": case.name, "copy": case.is_copy, "precision": precision, "comparisons": each}
            row["truth"] = np.exp(np.mean([np.log(truth) for _, truth in found]))
            row["seeds"] = np.mean([estimate.seeds for estimate, _ in found])
            for kind, is_limit in (("intervals", False), ("limits", True)):
                own = [(estimate, truth) for estimate, truth in found if bool(estimate.bound) == is_limit]
                row[kind] = len(own)
                row[f"{kind}_that_hold"] = sum(_holds(*pair) for pair in own)
            rows.append(row | {word: answers[word] for word in ("faster", "slower", "tie", "undecided")})
    return pd.DataFrame(rows)


def _holds(estimate: Estimate, truth: float) -> bool:
    return estimate.low <= truth <= estimate.high


if __name__ == "__main__":
    table = calibrate()
    PUBLISHED.parent.mkdir(exist_ok=True)
    PUBLISHED.write_text(as_csv(table), encoding="utf-8")
    print(table.to_string())
