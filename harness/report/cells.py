"""Numbers and estimates as the text of a table's cell.

In every table, brackets hold a 95% interval, and ± is a standard deviation over seeds.
"""

import math

from harness.analysis.score import Estimate

SIGNS = {None: "", "under": "≤ ", "over": "≥ "}
"""What stands before a value that is only a limit."""


def number(value: float, form: str) -> str:
    return form.format(value) if math.isfinite(value) else "–"


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def plus_minus(mean: float, std: float) -> str:
    return number(mean, "{:z.4f}") + ("" if math.isnan(std) else f" ± {std:.4f}")


def amount(found: Estimate, form: str) -> str:
    """Return an estimate without its interval."""
    if found.bound == "both":
        return "unknown"
    return SIGNS[found.bound] + form.format(found.value) if math.isfinite(found.value) else "–"


def with_interval(found: Estimate, unit: str = "×") -> str:
    """Return a ratio with its interval. The interval gets more digits where rounding would make it seem to hold 1."""
    text = amount(found, "{:.2f}" + unit)
    says_nothing = found.bound == "both" and found.answer == "undecided"
    if math.isnan(found.low) or found.low == found.high or says_nothing:
        return text
    digits, excludes_one = 2, found.answer in ("faster", "slower")
    while digits < 6 and excludes_one and 1 in (round(found.low, digits), round(found.high, digits)):
        digits += 1
    if found.bound == "both":
        return f"over {found.low:.{digits}f}{unit}"
    high = "∞" if found.high == math.inf else f"{found.high:.{digits}f}"
    return f"{text} ({found.low:.{digits}f}–{high})"


def difference(found: Estimate) -> str:
    """Return a difference of accuracies with its interval."""
    interval = "" if math.isnan(found.low) else f" ({found.low:z.4f} to {found.high:z.4f})"
    return number(found.value, "{:z.4f}") + interval


def megabytes(size: float) -> str:
    return number(size / 1e6, "{:,.0f} MB")
