"""Put the series of a comparison in order, and find the winner if there is one."""

import math

from harness.analysis.comparison import Comparison
from harness.analysis.runs import rows_of
from harness.analysis.score import score
from harness.analysis.summary import Result, results


def beats_all(comparison: Comparison, series: str, rivals: list[str], quantity: str = "speedup") -> bool:
    """Return whether the series never diverged, and paired intervals show that it is better than each of the rivals."""
    others = [name for name in rivals if name != series]
    if not others or comparison.diverged(series):
        return False
    better = "slower" if quantity == "relative_loss" else "faster"  # a lower loss is better
    return all(score(rows_of(comparison, series, other), quantity).answer == better for other in others)


def fastest_of(comparison: Comparison) -> str | None:
    """Return the series that is shown to be faster than every other series, at the learning rates that ran."""
    names = [name for name in comparison.runs if comparison.finished(name)]
    return next((name for name in names if beats_all(comparison, name, names)), None)


def winner_of(comparison: Comparison) -> str | None:
    """Return the fastest series if all were tuned. At one learning rate, the order may be due to that rate."""
    all_tuned = all(map(comparison.is_tuned, filter(comparison.finished, comparison.runs)))
    return fastest_of(comparison) if all_tuned else None


def fastest_first(comparison: Comparison) -> list[Result]:
    """Return the results in the order of their speedups, without the skipped series. Unknown speedups come last."""

    def place(row: Result) -> tuple[bool, float]:
        value = row["speedup"].value
        seldom_reaches = 2 * row["reached"] <= row["runs"]
        return seldom_reaches, math.inf if math.isnan(value) else -value

    return sorted((row for row in results(comparison) if row["runs"]), key=place)
