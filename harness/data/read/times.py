"""Times from numbers or dates. A unit is never guessed, and neither is the order of day and month."""

import re
from contextlib import suppress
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
ZONE = r":\d\d(\.\d+)? ?(Z|[+-]\d\d(:?\d\d)?)$"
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
_CLOCKS = ["", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %H:%M:%S %Z", " %I:%M %p", " %I:%M:%S %p"]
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


def read_times(column: Column, unit: TimeUnit | None, pattern: str | None, decimal: str) -> Times:
    kind = column.cells.type
    written = pattern or (column.is_text and not NUMBER.fullmatch(column.cells[0].as_py()))
    if unit not in (None, "s") and (written or pa.types.is_temporal(kind)):
        raise column.fault(0, f"which is not a number of {unit}", "Correct it, or remove the time unit.")
    if written:
        ticks, unit, pattern = _dates(column, pattern)
    elif pa.types.is_date(kind):
        ticks, unit = np.asarray(column.cells.cast(pa.timestamp("s")).cast(pa.int64())), "s"
    elif pa.types.is_timestamp(kind) or pa.types.is_duration(kind):
        ticks, unit = np.asarray(column.cells.cast(pa.int64())), kind.unit
    else:
        ticks = _numbers(column, decimal)
        if unit is None and _are_packed_dates(column):
            remedy = "Set `time_format:` (such as '%Y%m%d' or '%d%m%Y') or `time_unit:` in a description."
            raise column.fault(0, "which could be a date or a count", remedy)
    # Integers are subtracted before the cast, so that nanoseconds since 1970 stay distinct.
    elapsed = (ticks - ticks.min()).astype(np.float64)
    column.refuse((elapsed < 0) | np.isinf(elapsed), "which is too far from the earliest time", FIX_TIME)
    scale = SECONDS[unit or "s"]
    dates = bool(written or pa.types.is_date(kind) or pa.types.is_timestamp(kind))
    return Times(elapsed * scale.numerator / scale.denominator, ticks.min().item(), unit, dates, pattern)


def _numbers(column: Column, decimal: str) -> np.ndarray:
    values = floats(column, decimal, FIX_TIME)
    if np.abs(values).max() >= 2**53:
        try:
            return np.asarray(column.cells.cast(pa.int64()))
        except pa.ArrowInvalid:
            pass  # Written with a point or an exponent, so the float is all there is.
    return values


def _are_packed_dates(column: Column) -> bool:
    return any(re.match(form, str(column.cells[0])) and column.matches(form).all() for form in PACKED_DATES)


def _dates(column: Column, pattern: str | None) -> tuple[np.ndarray, TimeUnit, str | None]:
    """Ticks since 1970, their unit and the pattern. A date with no zone is UTC, wherever it is read."""
    if pattern is None:
        for zone in (None, "UTC"):
            # Arrow reads strict ISO 8601 much faster. What it refuses is read, or explained, below.
            with suppress(pa.ArrowInvalid):
                kind = pa.timestamp("us", zone)
                column.cells[:1].cast(kind)  # A cast that fails is slow, so try one cell first.
                return np.asarray(column.cells.cast(kind).cast(pa.int64())), "us", None
    encoded = column.cells.cast(pa.large_string()).dictionary_encode()
    texts, codes = encoded.dictionary, np.asarray(encoded.indices)
    if pattern and re.fullmatch(r"(%[YymdHMS])+", pattern):
        texts = pc.utf8_lpad(texts, len(pattern) + 2 * pattern.count("Y"), "0")
    zoned = np.asarray(pc.match_substring_regex(texts, ZONE))
    patterns = [pattern] if pattern else _patterns(texts)
    if not patterns:
        remedy = "Correct it, or give its pattern with `time_format:` in a description."
        raise column.fault(0, "which is neither a number nor a known form of date", remedy)
    try:
        readings = {each: _parse(texts, each) for each in patterns}
    except (ValueError, re.error) as error:
        raise InputError(f"time_format {pattern!r} is not a strptime pattern: {error}.") from None
    best = min(readings, key=lambda each: readings[each].isna().sum())
    dates = readings.pop(best)
    column.refuse(dates.isna()[codes], f"which is not a date of the form {best}", FIX_TIME)
    column.refuse((zoned != zoned[0])[codes], "and only some times have a zone", "Give all a zone, or none.")
    if "%y" in best and dates.year.max() - dates.year.min() > 50:
        late = (dates.year == dates.year.max())[codes]
        column.refuse(
            late,
            f"which would be in {dates.year.max()}, and others in {dates.year.min()}",
            "Write years with four digits.",
        )
    for other, rival in readings.items():
        if not rival.hasnans:
            remedy = f"Set `time_format: '{best}'` or `time_format: '{other}'` in a description."
            column.refuse((rival != dates)[codes], "whose day and month can be read in two ways", remedy)
    return dates.asi8[codes], dates.unit, None if best == ISO else best


def _patterns(texts: pa.Array) -> list[str]:
    """The forms that fit the first date and as many others of a sample as any form does."""
    if not _parse(texts[:1], ISO).hasnans:
        return [ISO]
    sample = texts[:: len(texts) // 1000 + 1]
    misses = {
        each: _parse(sample, each).isna().sum() for each in FORMATS if not _parse(texts[:1], each).hasnans
    }
    return [each for each, count in misses.items() if count == min(misses.values())]


def _parse(texts: pa.Array, pattern: str) -> pd.DatetimeIndex:
    # pandas takes "now" for a date in any format, and a bare year for one in ISO 8601.
    usable = pc.match_substring_regex(texts, ISO_DAY if pattern == ISO else r"\d")
    values = pc.if_else(usable, texts, None).to_numpy(zero_copy_only=False)
    return pd.to_datetime(values, format=pattern, utc=True, errors="coerce", cache=False)
