"""A column is taken for the time, by its place or by its name, only if the table's values bear that out."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from harness.data.read.layout import DATE, NAME_THEM
from harness.data.read.table import Column, InputTable
from harness.errors import InputError

# 1973 to 2100, in seconds and in milliseconds.
UNIX_TIMES = ((1e8, 4.1e9), (1e11, 4.1e12))
_DAY, _YEAR = r"\d\d?", r"(19|20)\d\d"
REAL_DATE = (
    rf"^({_YEAR}[-/.]{_DAY}[-/.]{_DAY}|{_DAY}[-/.]{_DAY}[-/.]{_YEAR}|{_DAY}/{_DAY}/\d\d"
    rf"|{_DAY}[- ][A-Za-z]{{3,}}[- ]\d\d+|[A-Za-z]{{3,}} {_DAY}, {_YEAR})([ T,]|$)"
)


def require_no_better_time(time: Column, others: Iterable[Column]) -> None:
    """Stop if a column that only has a time's name, such as `year`, stands beside a column of real dates."""
    if not (_holds_dates(time) or _are_unix(_numbers(time.only(np.arange(len(time.cells)) < 1000), "."))):
        for other in filter(_holds_dates, others):
            remedy = f"Name the time, as in FILE:time={other.name} or FILE:time={time.name}."
            raise time.fault(0, f"but {other.name!r} holds dates, and could be the time", remedy)


def _holds_dates(column: Column) -> bool:
    kind = column.cells.type
    return pa.types.is_temporal(kind) or (
        column.is_text
        and pc.mean(pc.match_substring_regex(column.cells[:1000], REAL_DATE).fill_null(False)).as_py() > 0.5
    )


def _are_unix(values: np.ndarray) -> bool:
    """In any unit from seconds to nanoseconds."""
    return len(values) > 0 and bool(values.min() >= UNIX_TIMES[0][0])


def require_time_last(table: InputTable, columns: list[Column]) -> None:
    """Stop unless the last column looks more like a time than any other does."""
    place = f"{columns[0].place} {columns[0].numbers[0]}"
    if table.layout.konect:
        if len(columns) == 3:
            raise InputError(f"{place}: this KONECT file has no fourth column, so its edges have no times.")
        return
    values = [_numbers(column, table.layout.decimal) for column in columns]
    scores = [_evidence(column, own, values) for column, own in zip(columns, values, strict=True)]
    if len(columns) == 3:
        # Ids may rise along a sorted file too; then the convention decides.
        clear = scores[2] > max(scores[:2]) or (scores[2] == max(scores) and _rises(values[2]))
    else:
        row_numbers = len(values[0]) > 2 and (np.diff(values[0]) == 1).all()
        clear = scores[3] > max(scores[:3]) and not row_numbers
    if not clear:
        raise InputError(
            f"{place}: there is no header, and it is not clear which column is the time. {NAME_THEM}"
        )


def _numbers(column: Column, decimal: str) -> np.ndarray:
    """The cells that are numbers. The others are reported later, with their lines."""
    texts = column.text().to_pandas().str.replace(decimal, ".")
    values = pd.to_numeric(texts, errors="coerce").to_numpy(dtype=np.float64, na_value=np.nan)
    return values[np.isfinite(values)]


def _rises(values: np.ndarray) -> bool:
    return len(values) > 1 and bool((np.diff(values) >= 0).all() and values[-1] > values[0])


def _evidence(column: Column, own: np.ndarray, columns: list[np.ndarray]) -> int:
    if not len(own):
        first = column.cells[0].as_py()
        # An IP address has three points; a date has two at most before its clock.
        return 9 if DATE.match(first) and first.split()[0].count(".") < 3 else 0
    others = [values for values in columns if values is not own and len(values)]
    unix = any(low <= own.min() and own.max() <= high for low, high in UNIX_TIMES)
    distinct = len(np.unique(own))
    widest = all(own.max() > 2 * values.max() and distinct >= len(np.unique(values)) / 2 for values in others)
    return 2 * _rises(own) + 2 * unix + widest
