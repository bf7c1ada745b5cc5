"""Numbers and estimates as the text of a table's cell."""

import math

from harness.analysis.estimator import Estimate


def number(value: float, form: str) -> str:
    return form.format(value) if math.isfinite(value) else "–"


def ratio(value: float) -> str:
    return number(value, "{:.2f}×")


def plus_minus(mean: float, margin: float) -> str:
    return number(mean, "{:z.4f}") + ("" if math.isnan(margin) else f" ± {margin:.4f}")


def interval(found: Estimate) -> str:
    """The interval of a ratio, with more digits where rounding would make it seem to include 1."""
    digits, clear = 2, not found.low <= 1 <= found.high
    while digits < 6 and clear and 1 in (round(found.low, digits), round(found.high, digits)):
        digits += 1
    return f"{found.low:.{digits}f}–{found.high:.{digits}f}"


def with_interval(found: Estimate) -> str:
    """A ratio with its interval, or a bound whose limit is rounded outward."""
    if math.isnan(found.value):
        return "unknown"
    if found.bound:
        outward = math.ceil if found.bound == "under" else math.floor
        return f"{found.bound} {ratio(outward(round(100 * found.limit, 6)) / 100)}"
    exact = math.isnan(found.low) or found.low == found.high == 1
    return ratio(found.value) + ("" if exact else f" ({interval(found)})")


def amount(found: Estimate, form: str) -> str:
    return "unknown" if math.isnan(found.value) else f"{found.bound or ''} {form.format(found.value)}".strip()
