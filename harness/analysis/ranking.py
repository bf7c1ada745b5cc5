"""All the series of a comparison in order, and the winner if there is one."""

import math

from harness.analysis.comparison import Comparison
from harness.analysis.contrast import Contrast
from harness.analysis.estimator import NEVER, typical


def fastest_of(comparison: Comparison) -> str | None:
    """The series that never diverged and, at the learning rates that ran, is shown to be faster than every other."""
    names = [name for name in comparison.runs if {*comparison.costs(name, "events").values()} - {NEVER}]

    def beats_all(name: str) -> bool:
        others = (Contrast(comparison, name, other) for other in names if other != name)
        return not comparison.diverged(name) and all(pair.answer == "faster" for pair in others)

    return next(filter(beats_all, names), None) if len(names) > 1 else None


def winner_of(comparison: Comparison) -> str | None:
    """The fastest series, provided that all were tuned: at one learning rate, the order may be that rate's doing."""
    tuned = all(map(comparison.is_tuned, filter(comparison.finished, comparison.runs)))
    return fastest_of(comparison) if tuned else None


def lead_of(comparison: Comparison) -> Contrast | None:
    """The best-placed strategy against the baseline. A control leads only where there is no other strategy."""

    def place(pair: Contrast) -> tuple[bool, bool, float]:
        value, sound = pair.to_target.value, pair.answer not in ("diverged", "failed", "skipped")
        return pair.answer == "faster", sound, -math.inf if math.isnan(value) else value

    names = [name for name in comparison.others if not comparison.first(name).control] or comparison.others
    return max((Contrast(comparison, name, comparison.baseline) for name in names), key=place, default=None)


def soonest_first(comparison: Comparison) -> list[Contrast]:
    """Every series against the baseline, in the order in which they reach the target."""

    def place(name: str) -> tuple[bool, float]:
        seconds = typical(comparison.costs(name)).point
        seldom_reaches = 2 * comparison.reached(name) <= len(comparison.tried(name))
        return seldom_reaches, math.inf if math.isnan(seconds) else seconds

    names = sorted(filter(comparison.tried, comparison.runs), key=place)
    return [Contrast(comparison, name, comparison.baseline) for name in names]
