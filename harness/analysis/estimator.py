"""One estimator of a speedup: Student's t on paired log ratios, with censored runs.

A run that did not reach the target needed more than its budget. Its time is filled in many times, with values that
are plausible given the other runs, and the interval is that of all the resulting t-distributions together.
Where too few runs of a series have a time to go by, only the limit that their budgets prove is given.
A run that diverged before the target has no time at all: its seed is left out, and the other seeds give a limit.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np
from scipy import optimize, special

TAIL = 0.025
CHAINS, WARM_UP, DRAWS = 200, 15, 10
SLOPE_MEAN, SLOPE_SPREAD = 0.5, 0.5
"""The prior on how far a run's log time follows that of its pair: from not at all, 0, to wholly, 1."""
SPREAD, SPREAD_RUNS = 0.3, 2
"""The prior on the scatter of log times, and how many runs it counts for. A few runs alone set no limit on it."""
TINY = 1e-18


class Cost(NamedTuple):
    """What a run needed to reach the target lies in [least, most]. The two are equal where it was measured."""

    least: float
    most: float

    @property
    def missed(self) -> bool:
        return self.most == math.inf


NEVER = Cost(math.inf, math.inf)
"""The cost of a run that diverged without reaching the target."""
Costs = Mapping[int, Cost]
"""By seed."""


class Estimate(NamedTuple):
    """A ratio or a cost, and its 95% interval, which one seed does not have."""

    value: float
    low: float = math.nan
    high: float = math.nan
    seeds: int = 0
    misses: int = 0
    """Of the series that has more."""
    bound: Literal["under", "over"] | None = None
    """Set where `value` is only what the budgets give, and the truth lies to this side. The far limit is 0 or inf."""

    @property
    def point(self) -> float:
        return math.nan if self.bound else self.value

    @property
    def limit(self) -> float:
        """Of a bound: its 95% limit or, with one seed, which has none, that seed's value."""
        near = self.high if self.bound == "under" else self.low
        return self.value if math.isnan(near) else near

    @property
    def margin(self) -> float:
        """In logarithms, from the value to the limits that there are."""
        limits = {"under": [self.high], "over": [self.low], None: [self.low, self.high]}[self.bound]
        return float(np.mean([abs(math.log(limit / self.value)) for limit in limits]))


def exact(values: Mapping[int, float]) -> Costs:
    return {seed: Cost(value, value) for seed, value in values.items()}


def speedup(baseline: Costs, other: Costs) -> Estimate:
    """The geometric mean of the baseline's cost over the other's, in the seeds that both have."""
    pairs = [(baseline[seed], other[seed]) for seed in sorted(baseline.keys() & other.keys())]
    # A seed in which both sides diverged favours neither.
    never = {pair.index(NEVER) for pair in pairs if pair.count(NEVER) == 1}
    return _estimate(tuple(pair for pair in pairs if NEVER not in pair), 0 in never, 1 in never)


def typical(costs: Costs) -> Estimate:
    """Their geometric mean."""
    return speedup(costs, exact(dict.fromkeys(costs, 1.0)))


@lru_cache(maxsize=4096)
def _estimate(pairs: tuple[tuple[Cost, Cost], ...], baseline_never: bool, other_never: bool) -> Estimate:
    seeds = len(pairs)
    nothing = Estimate(math.nan, seeds=seeds)
    if not seeds:
        return nothing
    with np.errstate(divide="ignore"):
        least, most = np.log(np.array(pairs, dtype=float)).T  # each [(baseline, other), seeds]
    nothing = nothing._replace(misses=int((most == np.inf).sum(axis=1).max()))
    start = np.where(np.isfinite(least), least, most)
    if not np.isfinite(start).all():
        return nothing
    measured = least == most
    hidden = ~measured & (measured.sum(axis=1, keepdims=True) <= seeds / 2)
    longer, shorter = (hidden & (most == np.inf)).any(axis=1), (hidden & (most < np.inf)).any(axis=1)
    may_be_lower = shorter[0] or longer[1] or other_never
    may_be_higher = longer[0] or shorter[1] or baseline_never
    if may_be_lower and may_be_higher:
        return nothing
    filled = _filled(start, np.where(hidden, start, least), np.where(hidden, start, most))
    low, value, high = np.exp(_quantiles(filled[:, 0] - filled[:, 1]).clip(-50, 50)).tolist()
    found = nothing._replace(value=value, low=low, high=high)
    if may_be_lower:
        return found._replace(low=0.0, bound="under")
    return found._replace(high=math.inf, bound="over") if may_be_higher else found


def _filled(start: np.ndarray, least: np.ndarray, most: np.ndarray) -> np.ndarray:
    """[draws, 2, seeds]: log costs, with each unmeasured one drawn within its limits.

    It is a Gibbs sampler of each side's regression on the other. Its seed is fixed, so a report is repeatable.
    """
    sides = [side for side in (0, 1) if (least[side] < most[side]).any()]
    if not sides:
        return start[None]
    rng, seeds = np.random.default_rng(0), start.shape[1]
    logs, spread = np.tile(start, (CHAINS, 1, 1)), np.full((2, CHAINS, 1), SPREAD)
    kept = []
    for _ in range(WARM_UP + DRAWS):
        for side in sides:
            own, pair = logs[:, side], logs[:, 1 - side] - logs[:, 1 - side].mean(axis=1, keepdims=True)
            noise, weight = rng.standard_normal((2, CHAINS, 1)), spread[side] ** -2
            precision = weight * (pair**2).sum(axis=1, keepdims=True) + SLOPE_SPREAD**-2
            pull = weight * (pair * own).sum(axis=1, keepdims=True) + SLOPE_MEAN * SLOPE_SPREAD**-2
            slope = pull / precision + noise[0] / np.sqrt(precision)
            expected = own.mean(axis=1, keepdims=True) + noise[1] * spread[side] / seeds**0.5 + slope * pair
            squares = ((own - expected) ** 2).sum(axis=1, keepdims=True) + SPREAD_RUNS * SPREAD**2
            spread[side] = np.sqrt(squares / rng.chisquare(seeds + SPREAD_RUNS, (CHAINS, 1)))
            # Each is cut off at one end, which is where it starts.
            open_ = least[side] < most[side]
            outward = np.where(most[side, open_] == np.inf, 1, -1)
            beyond = special.log_ndtr(outward * (expected[:, open_] - start[side, open_]) / spread[side])
            drawn = special.ndtri_exp(beyond - rng.standard_exponential(beyond.shape))
            own[:, open_] = expected[:, open_] - outward * spread[side] * drawn
        kept.append(logs.copy())
    return np.concatenate(kept[WARM_UP:])


def _quantiles(differences: np.ndarray) -> np.ndarray:
    """Of the mean of [draws, seeds]: the lower limit, the median and the upper limit."""
    draws, seeds = differences.shape
    means = differences.mean(axis=1)
    if seeds == 1:
        return np.array([math.nan, means[0], math.nan])
    errors, shares = differences.std(axis=1, ddof=1) / seeds**0.5, np.array([TAIL, 0.5, 1 - TAIL])
    each = means + special.stdtrit(seeds - 1, shares)[:, None] * errors
    if draws == 1:
        return each[:, 0]

    def excess(value: float, share: float) -> float:
        return special.stdtr(seeds - 1, (value - means) / (errors + TINY)).mean() - share

    return np.array(
        [
            optimize.brentq(excess, own.min() - 1, own.max() + 1, (share,), xtol=1e-5)
            for own, share in zip(each, shares, strict=True)
        ]
    )


def widened(found: Estimate, shifts: np.ndarray) -> Estimate:
    """Allow for a further error in the logarithm of a ratio, of which `shifts` are draws. No limit moves inward."""
    if found.seeds < 2 or math.isnan(found.value) or not shifts.any():
        return found
    errors = special.stdtrit(found.seeds - 1, (np.arange(len(shifts)) + 0.5) / len(shifts)) / t_limit(
        found.seeds
    )

    def moved(limit: float, share: float) -> float:
        if limit in (0, math.inf):
            return limit
        return found.value * math.exp(
            np.quantile(errors * abs(math.log(limit / found.value)) + shifts, share)
        )

    return found._replace(
        low=min(found.low, moved(found.low, TAIL)), high=max(found.high, moved(found.high, 1 - TAIL))
    )


def geometric_mean(estimates: Sequence[Estimate]) -> Estimate:
    """The geometric mean of independent ratios. Their distances to each limit add in quadrature, in logarithms.

    A bound among the ratios makes the mean a bound on the same side. Bounds on both sides leave it unknown.
    """
    sides = {each.bound for each in estimates} - {None}
    values, lows, highs = np.array([each[:3] for each in estimates]).T
    if len(sides) > 1 or np.isnan(values).any():
        return Estimate(math.nan)
    with np.errstate(divide="ignore"):
        below, above = (np.linalg.norm(np.log(limits / values)) / len(values) for limits in (lows, highs))
    mean, bound = np.log(values).mean(), next(iter(sides), None)
    low = 0.0 if bound == "under" else math.exp(mean - below)
    high = math.inf if bound == "over" else math.exp(mean + above)
    return Estimate(math.exp(mean), low, high, min(each.seeds for each in estimates), bound=bound)


def scatter(costs: Costs) -> float:
    """The standard deviation of the logarithms of the measured costs; the prior's where too few were measured."""
    measured = [cost.most for cost in costs.values() if 0 < cost.least == cost.most < math.inf]
    return float(np.log(measured).std(ddof=1)) if len(measured) > SPREAD_RUNS else SPREAD


def t_limit(seeds: int) -> float:
    return float(special.stdtrit(seeds - 1, 1 - TAIL))


def mean_and_margin(values: Sequence[float]) -> tuple[float, float]:
    """The mean, and half the width of its 95% t-interval, which one value does not have."""
    if len(values) < 2:
        return float(values[0]) if values else math.nan, math.nan
    return float(np.mean(values)), t_limit(len(values)) * float(np.std(values, ddof=1)) / len(values) ** 0.5


def median(values: Iterable[float | None]) -> float:
    known = [value for value in values if value is not None]
    return float(np.median(known)) if known else math.nan
