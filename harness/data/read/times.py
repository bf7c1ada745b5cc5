"""Times from numbers or dates. A unit is never guessed, and neither is the order of day and month."""

import re
from fractions import Fraction
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from harness.data.read.description import TimeUnit
from harness.data.read.layout import NUMBER
from harness.data.read.numeric import floats
from harness.data.read.table import Column
from harness.errors import InputError

SECONDS = {
    **{"ns": Fraction(1, 10**9), "us": Fraction(1, 10**6), "ms": Fraction(1, 1000)},
    **{"s": Fraction(1), "min": Fraction(60), "h": Fraction(3600), "d": Fraction(86400)},
}
ISO = "ISO8601"
ISO_DAY = r"^\d{4}-\d\d-\d\d"
ZONE = r":\d\d(\.\d+)? ?([AP]M )?(Z|[+-]\d\d(:?\d\d)?|[A-Z]{3,5})$"
_YEAR, _MONTH, _DAY = r"(19|20)\d\d", "(0[1-9]|1[0-2])", r"(0[1-9]|[12]\d|3[01])"
PACKED_DATES = [
    rf"^{form}$"
    for form in (
        rf"{_YEAR}{_MONTH}({_DAY}(\d{{4}}|\d{{6}})?)?",
        rf"([1-9]|{_DAY}){_MONTH}{_YEAR}(\d{{4}}|\d{{6}})?",
        rf"([1-9]|{_MONTH}){_DAY}{_YEAR}(\d{{4}}|\d{{6}})?",
        rf"\d\d{_MONTH}{_DAY}",
    )
]
"""As a number, one that starts with its day or month has lost any leading zero."""
_ORDERS = ("%m %d %Y", "%d %m %Y", "%Y %m %d", "%m %d %y", "%d %m %y", "%y %m %d")
_DAYS = [order.replace(" ", mark) for order in _ORDERS for mark in "/-."]
_DAYS += ["%Y %m %d", "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%B %d, %Y"]
_CLOCKS = ["", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p"]
FORMATS = [day + clock for day in _DAYS for clock in _CLOCKS]
FIX_TIME = "Correct the time or remove the row."


class Times(NamedTuple):
    elapsed: np.ndarray
    """float64 [rows], counted from the earliest. They are seconds where there is a unit."""
    start: int | float
    unit: TimeUnit | None
    """Of `start`."""
    dates: bool
    pattern: str | None
    """Of dates that were written, unless as ISO 8601."""
    zoned: bool


def read_times(
    column: Column, unit: TimeUnit | None, pattern: str | None, decimal: str, usual: str | None = None
) -> Times:
    """`usual` is the pattern of an earlier log's dates. It holds where it fits, and settles day and month."""
    kind, first = column.cells.type, column.text()[:1] if usual else None
    if first and usual and not (pattern or pa.types.is_temporal(kind) or _parse(first, usual).hasnans):
        pattern = usual
    written = pattern or (column.is_text and not NUMBER.fullmatch(column.cells[0].as_py()))
    if unit not in (None, "s") and (written or pa.types.is_temporal(kind)):
        raise column.fault(0, f"which is not a number of {unit}", "Correct it, or remove the time unit.")
    zoned, start = bool(getattr(kind, "tz", None)), 0
    if written:
        dates, pattern, zoned = _dates(column, pattern, usual)
        ticks, unit = dates.asi8, dates.unit
    elif pa.types.is_date(kind):
        ticks, unit = np.asarray(column.cells.cast(pa.timestamp("s")).cast(pa.int64())), "s"
    elif pa.types.is_timestamp(kind) or pa.types.is_duration(kind):
        ticks, unit = np.asarray(column.cells.cast(pa.int64())), kind.unit
    else:
        ticks, start = _numbers(column, decimal)
        if unit is None and _are_packed_dates(column):
            remedy = "Set `time_format:` (such as '%Y%m%d' or '%d%m%Y') or `time_unit:` in a description."
            raise column.fault(0, "which could be a date or a count", remedy)
    # Integers are subtracted before the cast, so that nanoseconds since 1970 stay distinct.
    elapsed = (ticks - ticks.min()).astype(np.float64)
    column.refuse((elapsed < 0) | np.isinf(elapsed), "which is too far from the earliest time", FIX_TIME)
    scale = SECONDS[unit or "s"]
    are_dates = bool(written or pa.types.is_date(kind) or pa.types.is_timestamp(kind))
    elapsed = elapsed * scale.numerator / scale.denominator
    return Times(elapsed, start + ticks.min().item(), unit, are_dates, pattern, zoned)


def _numbers(column: Column, decimal: str) -> tuple[np.ndarray, int]:
    """Return the numbers less a whole number, and that number. It is 0 unless floats would merge distinct times."""
    values = floats(column, decimal, FIX_TIME)
    long = (
        pc.max(pc.binary_length(column.cells)).as_py() > 16 if column.is_text else abs(values).max() >= 2**53
    )
    if long and abs(values).max() < 2**63 and column.matches(r"^-?\d+$").all():
        return np.asarray(column.cells.cast(pa.int64())), 0
    if long and column.matches(r"^[+-]?\d{1,19}([.,]\d{0,17})?$").all():
        exact = pc.replace_substring(column.text(), ",", ".").cast(pa.decimal128(37, 17))
        if len(pc.unique(exact)) > len(np.unique(values)):
            start = int(values.min())
            return np.asarray(pc.subtract(exact, pa.scalar(start, exact.type)).cast(pa.float64())), start
    return values, 0


def _are_packed_dates(column: Column) -> bool:
    return any(re.match(form, str(column.cells[0])) and column.matches(form).all() for form in PACKED_DATES)


def _dates(
    column: Column, pattern: str | None, usual: str | None
) -> tuple[pd.DatetimeIndex, str | None, bool]:
    """Return the dates, their pattern and whether they have zones. A date with no zone is UTC, wherever it is read."""
    texts, zoned = column.text(), column.matches(ZONE)
    if zoned.any() and pc.any(pc.ascii_is_alpha(pc.utf8_slice_codeunits(texts, -1))).as_py():
        named = zoned & column.matches(r"[A-Z]{3}$") & ~column.matches("(UTC|GMT)$")
        zone = texts[int(named.argmax())].as_py().split()[-1]
        column.refuse(
            named, f"and the zone {zone} does not fix one offset", "Write an offset such as +02:00, or UTC."
        )
        if not re.search("%z|%Z|Z$|UTC$|GMT$", pattern or ""):
            texts = pc.replace_substring_regex(texts, " ?(UTC|GMT|Z)$", "")
    patterns = [pattern] if pattern else _patterns(texts, usual)
    if not patterns:
        remedy = "Correct it, or give its pattern with `time_format:` in a description."
        raise column.fault(0, "which is neither a number nor a known form of date", remedy)
    readings = {each: _parse(texts, each) for each in patterns}
    best = min(readings, key=lambda each: readings[each].isna().sum())
    dates = readings.pop(best)
    column.refuse(dates.isna(), f"which is not a date of the form {best}", FIX_TIME)
    column.refuse(zoned != zoned[0], "and only some times have a zone", "Give all a zone, or none.")
    if "%y" in best and dates.year.max() - dates.year.min() > 50:
        problem = f"which would be in {dates.year.max()}, and others in {dates.year.min()}"
        column.refuse(dates.year == dates.year.max(), problem, "Write years with four digits.")
    for other, rival in readings.items():
        if not rival.hasnans:
            remedy = f"Set `time_format: '{best}'` or `time_format: '{other}'` in a description."
            column.refuse(rival != dates, "whose day and month can be read in two ways", remedy)
    return dates, None if best == ISO else best, bool(zoned[0])


def _patterns(texts: pa.Array, usual: str | None) -> list[str]:
    """The forms that fit the first date and as many others of a sample as any form does."""
    if re.match(ISO_DAY, texts[0].as_py()) and not _parse(texts[:1], ISO).hasnans:
        return [ISO]
    fitting = [each for each in FORMATS if not _parse(texts[:1], each).hasnans]
    # Where day and month are both numbers, they keep the order that they had in an earlier log.
    if usual and usual[:2] in ("%d", "%m") and "%m" in usual:
        fitting = [each for each in fitting if each[:2] in (usual[:2], "%Y") or "%m" not in each]
    misses = {each: _parse(texts[:: len(texts) // 1000 + 1], each).isna().sum() for each in fitting}
    return [each for each, count in misses.items() if count == min(misses.values())]


def _parse(texts: pa.Array, pattern: str) -> pd.DatetimeIndex:
    if re.fullmatch(r"(%[YymdHMS])+", pattern):
        texts = pc.utf8_lpad(texts, len(pattern) + 2 * pattern.count("Y"), "0")
    # pandas takes "now" for a date in any format, and a bare year for one in ISO 8601.
    usable = (
        pc.greater(pc.binary_length(texts), 9) if pattern == ISO else pc.match_substring_regex(texts, r"\d")
    )
    values = pc.if_else(usable, texts, None).to_numpy(zero_copy_only=False)
    try:
        return pd.to_datetime(values, format=pattern, utc=True, errors="coerce")
    except (ValueError, re.error) as error:
        raise InputError(f"time_format {pattern!r} is not a strptime pattern: {error}.") from None
