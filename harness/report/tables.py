"""Estimates as the cells of a table, and tables as Markdown and CSV."""

import math
import re

import pandas as pd

from harness.analysis.estimator import Estimate
from harness.table import Table


def number(value: float, form: str) -> str:
    return "–" if math.isnan(value) else "miss" if math.isinf(value) else form.format(value)


def ratio(value: float) -> str:
    return number(value, "{:.2f}×")


def interval(found: Estimate) -> str:
    """With more digits where rounding would make it seem to include 1."""
    digits, clear = 2, not found.low <= 1 <= found.high
    while digits < 6 and clear and 1 in (round(found.low, digits), round(found.high, digits)):
        digits += 1
    return f"{found.low:.{digits}f}–{found.high:.{digits}f}"


def with_interval(found: Estimate) -> str:
    """A bound's limit is rounded outward."""
    if math.isnan(found.value):
        return "unknown"
    if found.bound:
        outward = math.ceil if found.bound == "under" else math.floor
        return f"{found.bound} {ratio(outward(round(100 * found.limit, 6)) / 100)}"
    return ratio(found.value) + ("" if math.isnan(found.low) else f" ({interval(found)})")


def amount(found: Estimate, form: str) -> str:
    if math.isnan(found.value):
        return "unknown"
    return f"{found.bound or ''} {form.format(found.value)}".strip()


def markdown(table: Table) -> str:
    def line(cells: list[str]) -> str:
        return f"| {' | '.join(map(escape_markdown, cells))} |"

    rule = "|" + "---|" * table.labels + "--:|" * (len(table.headings) - table.labels)
    parts = [
        f"**{escape_markdown(table.title)}**",
        "\n".join([line(table.headings), rule, *map(line, table.rows)]),
    ]
    if table.notes:
        parts.append("\n".join(map(bullet, table.notes)))
    return "\n\n".join(parts) + "\n"


def bullet(text: str) -> str:
    """A name that starts as a list's marker does must not open a list inside this one."""
    return "- " + re.sub(r"^(\d*)([-+.)])(?=[ -])", r"\1\\\2", escape_markdown(text))


def escape_markdown(text: str) -> str:
    """An underscore inside a word is no emphasis, and stays as it is."""
    return re.sub(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))


def as_csv(table: pd.DataFrame, for_spreadsheets: bool = True) -> str:
    """For spreadsheets, text that would be run as a formula gets a leading apostrophe."""
    inert = table.map(
        lambda cell: f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else cell
    )
    return (inert if for_spreadsheets else table).to_csv(
        index=False, float_format="%.6g", lineterminator="\n"
    )
