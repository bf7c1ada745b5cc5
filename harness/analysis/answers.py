"""What an interval allows one to say, and how many seeds would allow more."""

import math
from itertools import count
from typing import Literal

import numpy as np

from harness.analysis.estimator import Estimate, t_limit, widened
from harness.store.design import FIRST_SEEDS

Answer = Literal["faster", "slower", "tie", "undecided", "diverged", "failed", "skipped"]
TIE = 1.25
"""A tie's interval lies between 1 over this and this."""
MISSES_IN_A_TIE = 0.1
"""The greatest share of a series' runs. Beyond it a narrow interval says little of how long the rest would take."""
MOST_SEEDS_WITH_MISSES = 50
"""A need for more comes of not knowing how long the runs that did not reach the target would take."""
MOST_SEEDS_WITH_TUNING = 100
"""Beyond this many, further tuning seeds are the cheaper way to an answer."""
ROUNDING = 1e-9


def answer(found: Estimate) -> Answer:
    if found.low > 1 + ROUNDING:
        return "faster"
    if found.high < 1 - ROUNDING:
        return "slower"
    return "tie" if found.low >= 1 / TIE and found.high <= TIE and _may_tie(found) else "undecided"


def _may_tie(found: Estimate) -> bool:
    return not found.bound and found.misses <= MISSES_IN_A_TIE * found.seeds


def seeds_to_decide(found: Estimate, tuning_luck: np.ndarray | None = None) -> int | None:
    """The seeds that would give an answer if the estimate and the seeds' spread stay as they are.

    None if more seeds would not help, because runs do not reach the target or the tuning is too uncertain.
    """
    needed = _seeds_as_run(found)
    if not needed or found.seeds < 2 or tuning_luck is None or not tuning_luck.any():
        return needed
    while needed <= MOST_SEEDS_WITH_TUNING:
        if answer(widened(_with_seeds(found, needed), tuning_luck)) != "undecided":
            return needed
        needed = math.ceil(1.1 * needed)
    return None


def _with_seeds(found: Estimate, seeds: int) -> Estimate:
    power = t_limit(seeds) / t_limit(found.seeds) * math.sqrt(found.seeds / seeds)
    low, high = (found.value * (limit / found.value) ** power for limit in (found.low, found.high))
    return found._replace(low=low, high=high, seeds=seeds, misses=round(found.misses * seeds / found.seeds))


def _seeds_as_run(found: Estimate) -> int | None:
    if found.seeds == 1 and not math.isnan(found.value):
        return FIRST_SEEDS
    if math.isnan(found.margin):
        return None
    distance = abs(math.log(found.value))
    room = max(distance, math.log(TIE) - distance if _may_tie(found) else 0)
    if found.bound == ("under" if found.value > 1 else "over") or room < math.log(TIE) / 2:
        return None
    spread = found.margin / t_limit(found.seeds) * math.sqrt(found.seeds)
    fewest = max(found.seeds + 1, int((1.96 * spread / room) ** 2))
    needed = next(seeds for seeds in count(fewest) if t_limit(seeds) * spread / math.sqrt(seeds) <= room)
    return needed if _may_tie(found) or needed <= MOST_SEEDS_WITH_MISSES else None


def seeds_for_precision(found: Estimate, precision: float) -> int:
    """In all, for an interval within a factor of 1 + `precision` of the estimate: Stein's two-stage rule.

    It is asked once, and goes by the width alone. No number of seeds gives a bound a width.
    """
    if found.bound or math.isnan(found.margin):
        return found.seeds
    return max(found.seeds, math.ceil(found.seeds * (found.margin / math.log1p(precision)) ** 2))
