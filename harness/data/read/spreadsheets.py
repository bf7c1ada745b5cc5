"""The damage that a spreadsheet does to a table. Each kind would read as valid, and so is looked for."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from harness.data.read.numeric import NUMBER
from harness.data.read.table import Column

GROUPED = r"^[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d+)?$"
TOTAL = r"(?i)^(grand |sub-? ?)?(totals?|sum|average|mean|count):?$"


def without_thousands(column: Column, decimal: str | None, separator: str) -> Column:
    """1.000 is a thousand if `decimal` is a comma. If it is not set and the column could mean either, that is an error.

    Between commas, 1.250 is a decimal, unless other cells have no point: no program writes 7 beside 1.250.
    """
    if not column.is_text or decimal == "." or not pc.any(pc.match_substring(column.cells, ".")).as_py():
        return column
    if decimal == ",":
        plain = pc.replace_substring(column.cells, ".", "")
        return replace(column, cells=pc.if_else(column.matches(GROUPED), plain, column.cells))
    if column.matches(r"^[+-]?(0|[1-9]\d{0,2}(\.\d{3})*)$").all():
        grouped = column.matches(GROUPED)
        if separator == ";" or (not grouped.all() and column.matches(r"\.\d\d0$").any()):
            remedy = 'Set `decimal: ","` if it does, or else `decimal: "."`.'
            column.refuse(grouped, "whose point may separate thousands", remedy)
    return column


def require_unrounded(column: Column) -> None:
    """Of ids or times. Six digits with an exponent, as in 1.23457E+12, are what is left of a longer number."""
    remedy = "Export the column again with all its digits, as text or as a number with no decimals."
    if not column.is_text or not pc.any(pc.match_substring_regex(column.cells, r"[eE]\+\d+$")).as_py():
        return
    # A program that writes more digits in any cell has rounded none, and R writes a round 100000 as 1e+05.
    if not column.matches(r"\.\d{6,}[eE]").any():
        large = r"\+(0?[6-9]|[1-9]\d)$"
        column.refuse(
            column.matches(rf"^\d(\.\d\d+e|(\.\d+)?E){large}"), "which has lost its last digits", remedy
        )


def require_exact_ids(column: Column) -> None:
    require_unrounded(column)
    if pa.types.is_floating(column.cells.type):
        ids = np.asarray(column.cells)
        lost = np.abs(ids) >= 2.0 ** (np.finfo(ids.dtype).nmant + 1)
        column.refuse(
            lost, "which is too large for a float to hold exactly", "Keep ids as integers or as text."
        )


def require_no_totals(column: Column) -> None:
    """Of ids. In any language, a lone word under a column of numbers is no id."""
    if not column.is_text:
        return
    last = replace(column, cells=column.cells[-1:], numbers=column.numbers[-1:])
    remedy = "Remove the row or, if it is an event, move it up."
    last.refuse(last.matches(TOTAL), "which looks like a row of totals", remedy)
    if pc.match_substring_regex(column.cells[:1], NUMBER)[0].as_py():
        words, totals = ~column.matches(NUMBER), column.matches(TOTAL + r"|(?i)^\d+ total$")
        if (words == totals).all():
            column.refuse(totals, "which looks like a row of totals", "Remove the row.")
        if len(words) >= 10 and not words[:-1].any():
            column.refuse(words, "which looks like a row of totals", remedy)
