"""Cells as numbers. The first cell that is not a finite number stops the read."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from harness.data.read.columns import JODIE_FEATURES, key
from harness.data.read.table import Column

NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
LISTS = ("features", "properties", JODIE_FEATURES)
MOST_CATEGORIES = 256
FIX_FEATURE = "Correct it, or choose the feature columns with `features:` in a description."


def floats(column: Column, decimal: str, remedy: str, dtype: type = np.float64) -> np.ndarray:
    """[rows] of finite numbers."""
    cells = column.cells
    if column.is_text and decimal == ",":
        points = pc.match_substring(cells, ".")
        column.refuse(points, "but decimals here follow a comma", "Remove the point, or set `decimal:`.")
        cells = pc.replace_substring(cells, ",", ".")
    try:
        values = np.asarray(cells.cast(pa.float64(), safe=False))
    except pa.ArrowException:
        row = pc.index(pc.match_substring_regex(cells, NUMBER), False).as_py() if column.is_text else 0
        if "," in str(cells[row]):
            remedy = 'Remove thousands separators; for a decimal comma, set `decimal: ","` in a description.'
        raise column.fault(row, "which is not a number", remedy) from None
    column.refuse(~np.isfinite(values), "which is not finite", remedy)
    column.refuse(np.abs(values) > np.finfo(dtype).max, "which is too large", remedy)
    return values.astype(dtype, copy=False)


def integers(column: Column, remedy: str) -> np.ndarray:
    """[rows] of row numbers into a matrix."""
    values = floats(column, ".", remedy)
    column.refuse((values < 0) | (values % 1 != 0) | (values > 2**53), "which is not a row number", remedy)
    return values.astype(np.int64)


def features(column: Column, decimal: str) -> np.ndarray:
    """float32 [rows, width]. A cell is one number, or a list of them."""
    lists = column.cells
    if column.is_text:
        first = lists[0].as_py()
        if first.startswith("[") or (key(column.name) in LISTS and decimal == "." and "," in first):
            lists, decimal = pc.split_pattern_regex(pc.utf8_trim(lists, "[] "), r"\s*,\s*|\s+"), "."
    if not hasattr(lists, "value_lengths"):
        return floats(column, decimal, FIX_FEATURE, np.float32)[:, None]
    widths = np.asarray(lists.value_lengths())
    column.refuse(widths != widths[0], f"which is not a list of {widths[0]} like those above", FIX_FEATURE)
    flat = replace(column, cells=lists.flatten(), numbers=column.numbers.repeat(widths))
    return floats(flat, decimal, FIX_FEATURE, np.float32).reshape(len(widths), widths[0])


def is_category(column: Column) -> bool:
    """Text in which no cell is meant as a number, or as a list of them."""
    return (
        column.is_text
        and not column.matches(r"(?i)^\W*[\d.,\s]*\d[\d.,\se+-]*\W*$|^\[|^[+-]?(nan|inf)$").any()
        and bool(column.matches(r"\pL").any())
    )


def one_hot(column: Column, known: list[str] | None) -> tuple[np.ndarray, list[str]]:
    """float32 [rows, categories], and their names in order. Beyond the `known` categories, a value sets none."""
    if not (known or is_category(column)):
        floats(column, ".", FIX_FEATURE)
    names = pa.array(known, pa.large_string()) if known else pc.unique(column.cells).sort()
    codes = np.asarray(pc.index_in(column.text(), names).fill_null(-1))
    problem = f"and {len(names):,} different texts are too many for a category; the most is {MOST_CATEGORIES}"
    column.refuse(codes >= MOST_CATEGORIES, problem, FIX_FEATURE)
    return np.eye(len(names) + 1, len(names), dtype=np.float32)[codes], names.to_pylist()
