"""From rows to a ratio with its interval, for one workload or for many. This is the harness's only estimator.

For each seed, the logarithms of the ratios are averaged over the workloads and targets. The estimate is the mean over
the seeds, and its 95% interval is Student's t interval over the seeds.

A run that did not reach the target has no exact ratio, but only a least and a greatest one. The interval then goes
from the lower end that the least ratios give to the upper end that the greatest ratios give. Nothing is imputed.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from statistics import NormalDist, fmean
from typing import Literal, NamedTuple

import numpy as np
from scipy import special

from harness.analysis.runs import Measured, Row
from harness.store.benchmark import TIME_LIMIT

Answer = Literal["faster", "slower", "tie", "undecided"]
WORST = 1 / TIME_LIMIT
"""The lowest ratio that a run can get, since it counts as at most TIME_LIMIT times the baseline's time."""
TIE = 1.25
"""The interval of a tie lies between 1 / TIE and TIE."""
UPPER_TAIL = 0.975
ROUNDING = 1e-5
"""Two numbers this close, as a ratio, are equal. The published rows have six digits."""


class Bounds(NamedTuple):
    """What one row proves about a quantity. All three numbers are equal if the quantity was measured."""

    least: float
    counted: float
    """The value if each run is given the time that it had, or the time of its first evaluation."""
    most: float


BoundsBySeed = dict[int, Bounds]
"""The bounds of one workload and target, by seed."""


class Estimate(NamedTuple):
    """A geometric mean and its 95% interval. A single seed gives no interval, and whatever is not known is NaN."""

    value: float = math.nan
    low: float = math.nan
    high: float = math.nan
    seeds: int = 0
    bound: Literal["under", "over", "both"] | None = None
    """Set if `value` is only a limit: the truth lies `under` it or `over` it. With `both`, there is no value."""

    @property
    def point(self) -> float:
        """The value, unless the value is only a limit."""
        return math.nan if self.bound else self.value

    @property
    def answer(self) -> Answer:
        """What the interval of a speedup allows one to say."""
        if self.low > 1 + ROUNDING:
            return "faster"
        if self.high < 1 - ROUNDING:
            return "slower"
        if not self.bound and self.low >= 1 / TIE and self.high <= TIE:
            return "tie"
        return "undecided"

    def overlaps(self, other: "Estimate") -> bool | None:
        """Return whether the two intervals overlap, or None if either estimate has no interval."""
        if math.isnan(self.low + other.low):
            return None
        return max(self.low, other.low) <= min(self.high, other.high) * (1 + ROUNDING)

    def agrees_with(self, published: "Estimate") -> bool | None:
        """Return whether this estimate could come from the same method as `published`, or None if that is unknown.

        Two intervals must overlap. A single seed has no interval, and must lie in the 95% prediction interval for one
        more seed of `published`. With n seeds, that interval is √(n + 1) times as wide as the interval of their mean.
        """
        if self.seeds > 1:
            return self.overlaps(published)
        low = 0 if self.bound == "under" else self.value
        high = math.inf if self.bound == "over" else self.value
        mean, widening = published.value, math.sqrt(published.seeds + 1)
        predicted = published._replace(
            low=mean * (published.low / mean) ** widening, high=mean * (published.high / mean) ** widening
        )
        return self._replace(low=low, high=high).overlaps(predicted)

    def power(self, exponent: float) -> "Estimate":
        return self._replace(value=self.value**exponent, low=self.low**exponent, high=self.high**exponent)


# The rule for runs that do not reach the target


def _needed(run: Measured, unit: str) -> Bounds | None:
    """Return what the run needed to reach the target, or None if the run says nothing about that."""
    spent = getattr(run, unit)
    match run.outcome:
        case "reached":
            return Bounds(spent, spent, spent)
        case "reached at once":
            return Bounds(0, spent, spent)
        case "not reached":
            return Bounds(spent, spent, math.inf)
        case "diverged" | "crashed":
            return Bounds(math.inf, math.inf, math.inf)
    return None


def _ratio_to_target(row: Row, unit: str) -> Bounds | None:
    """Return what the baseline needed over what the series needed, which is never below WORST."""
    own, baseline = _needed(row.own, unit), _needed(row.baseline, unit)
    if own is None or baseline is None or row.baseline.outcome == "crashed":
        return None
    if math.isnan(row.target) or (unit == "seconds" and not row.is_timed):
        return None
    if row.own.run == row.baseline.run:
        return Bounds(1, 1, 1)
    if row.baseline.outcome == "diverged":
        # An infinite time would make any strategy infinitely fast, so this baseline counts as the time that it had.
        had = getattr(row.baseline, unit)
        baseline = Bounds(had, had, math.inf) if had > 0 else Bounds(0, 0, math.inf)
    return Bounds(
        least=_capped(baseline.least, own.most),
        counted=_capped(baseline.counted, own.counted),
        most=math.inf if own.least == 0 or baseline.most == math.inf else _capped(baseline.most, own.least),
    )


def _capped(baseline: float, own: float) -> float:
    """Return the ratio, or WORST if the ratio is lower, or if the run was at the target before any training."""
    ratio = baseline / own if own > 0 else WORST
    return ratio if ratio > WORST * (1 + ROUNDING) else WORST


# The quantities


def _exact(numerator: float, denominator: float) -> Bounds | None:
    if not (numerator > 0 and denominator > 0):
        return None
    return Bounds(numerator / denominator, numerator / denominator, numerator / denominator)


def _epoch_speedup(row: Row) -> Bounds | None:
    return _exact(row.baseline.epoch_seconds, row.own.epoch_seconds) if row.is_timed else None


def _epoch_seconds(row: Row) -> Bounds | None:
    return None if row.own.disturbed else _exact(row.own.epoch_seconds, 1)


def _to_target(row: Row, unit: str) -> Bounds | None:
    if math.isnan(row.target) or (unit == "seconds" and row.own.disturbed):
        return None
    return _needed(row.own, unit)


TO_TARGET: dict[str, Callable[[Row], Bounds | None]] = {
    "speedup": partial(_ratio_to_target, unit="seconds"),
    "steps_ratio": partial(_ratio_to_target, unit="steps"),
    "events_ratio": partial(_ratio_to_target, unit="events"),
    "epochs_ratio": partial(_ratio_to_target, unit="epochs"),
}
QUANTITIES: dict[str, Callable[[Row], Bounds | None]] = TO_TARGET | {
    "epoch_speedup": _epoch_speedup,
    "relative_loss": lambda row: _exact(row.val_loss, row.baseline_val_loss),
    "test_ratio": lambda row: _exact(row.own.test, row.baseline.test),
    "epoch_seconds": _epoch_seconds,
    "seconds_to_target": partial(_to_target, unit="seconds"),
    "steps_to_target": partial(_to_target, unit="steps"),
    "events_to_target": partial(_to_target, unit="events"),
    "epochs_to_target": partial(_to_target, unit="epochs"),
}
"""The one definition of each quantity, under the name that all tables use. None leaves a row out."""


# The estimator


def score(rows: Sequence[Row], quantity: str = "speedup") -> Estimate:
    """Estimate one of QUANTITIES from the rows of one series. Each workload and target has the same weight."""
    cells = _cells(rows, quantity)
    if not cells:
        return Estimate()
    doubts = {row.workload: row.tuning_doubt for row in rows}
    doubt = sum(doubts.values()) / len(doubts) ** 2 if quantity in TO_TARGET else 0
    value, low, high = _geometric_interval(cells, "counted", doubt)
    seeds = min(map(len, cells))
    every = [bounds for cell in cells for bounds in cell.values()]
    may_be_lower = any(bounds.least < bounds.counted for bounds in every)
    may_be_higher = any(bounds.most > bounds.counted for bounds in every)
    if may_be_lower:
        low = min(low, _geometric_interval(cells, "least", doubt)[1])
    if may_be_higher:
        high = max(high, _geometric_interval(cells, "most", doubt)[2])
    if quantity in TO_TARGET:
        low = max(low, WORST)  # no run counts as less, so the true score is no less either
    is_at_worst = quantity in TO_TARGET and value <= WORST * (1 + ROUNDING)  # "at least WORST" says nothing
    if may_be_higher and (may_be_lower or is_at_worst):
        return Estimate(math.nan, low, high, seeds, "both")
    if may_be_higher:
        return Estimate(value, low, high, seeds, "over")
    if may_be_lower:
        return Estimate(value, low, high, seeds, "under")
    return Estimate(value, low, high, seeds)


def _cells(rows: Sequence[Row], quantity: str) -> list[BoundsBySeed]:
    cells: dict[tuple[str, str], BoundsBySeed] = {}
    for row in rows:
        if bounds := QUANTITIES[quantity](row):
            cells.setdefault((row.workload, str(row.target)), {})[row.seed] = bounds
    return [*cells.values()]


def _geometric_interval(
    cells: Sequence[BoundsBySeed], field: str, doubt: float
) -> tuple[float, float, float]:
    """Return the geometric mean of one field of the cells' bounds, and the two ends of its interval.

    `doubt` is a variance that more seeds do not reduce.
    """
    logarithms = []
    for cell in cells:
        values = {seed: getattr(bounds, field) for seed, bounds in cell.items()}
        for extreme in (math.inf, 0.0):
            if extreme in values.values():
                end = extreme if min(map(len, cells)) > 1 else math.nan
                return extreme, end, end
        logarithms.append({seed: math.log(value) for seed, value in values.items()})
    mean, margin = _mean_over_cells(logarithms)
    margin = math.hypot(margin, NormalDist().inv_cdf(UPPER_TAIL) * math.sqrt(doubt))
    return math.exp(mean), math.exp(mean - margin), math.exp(mean + margin)


def _mean_over_cells(cells: Sequence[dict[int, float]]) -> tuple[float, float]:
    """Return the mean of the cells' means, and half the width of its interval. A cell has a value for each seed.

    Each seed's mean is taken over its deviations from the cells' means, so that a cell may lack a seed. The interval
    then counts only as many seeds as the smallest cell has.
    """
    seeds, means = min(map(len, cells)), [fmean(cell.values()) for cell in cells]
    deviations: dict[int, list[float]] = {}
    for cell, mean in zip(cells, means, strict=True):
        for seed, value in cell.items():
            deviations.setdefault(seed, []).append(value - mean)
    margin = _margin([fmean(own) for own in deviations.values()], seeds) if seeds > 1 else math.nan
    return fmean(means), margin


def _margin(values: Sequence[float], seeds: int) -> float:
    return float(special.stdtrit(seeds - 1, UPPER_TAIL) * np.std(values, ddof=1)) / math.sqrt(seeds)


def mean_and_margin(values: Sequence[float]) -> tuple[float, float]:
    """Return the mean, and half the width of its 95% t interval. A single value has no interval."""
    if not values:
        return math.nan, math.nan
    if len(values) == 1:
        return float(values[0]), math.nan
    return fmean(values), _margin(values, len(values))


def difference_in_test(rows: Sequence[Row]) -> Estimate:
    """Return the mean test result of a series less that of its baseline. Each workload has the same weight."""
    cells: dict[str, dict[int, float]] = {}
    for row in rows:
        if not math.isnan(difference := row.own.test - row.baseline.test):
            cells.setdefault(row.workload, {})[row.seed] = difference
    if not cells:
        return Estimate()
    mean, margin = _mean_over_cells([*cells.values()])
    return Estimate(mean, mean - margin, mean + margin, min(map(len, cells.values())))


def seeds_for_precision(rows: Sequence[Row], precision: float) -> int:
    """Return the seeds that a speedup needs in all, for an interval within a factor of 1 + `precision` of its value.

    This is Stein's two-stage rule: it is asked once, and goes by the spread of the seeds alone. More seeds do not
    reduce the doubt about the tuning, so that doubt asks for none.
    """
    cells = _cells(rows, "speedup")
    seeds = min(map(len, cells), default=0)
    if seeds < 2:
        return seeds
    value, _, high = _geometric_interval(cells, "counted", doubt=0)
    return max(seeds, math.ceil(seeds * (math.log(high / value) / math.log1p(precision)) ** 2))
