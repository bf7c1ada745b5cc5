"""A table of plain text, how a terminal shows it, and a DataFrame as CSV."""

from collections.abc import Collection
from typing import NamedTuple

import pandas as pd
import rich.box
import rich.table
from rich.console import Console, JustifyMethod
from rich.text import Text

ASCII = {"≤": "<=", "≥": ">=", "–": "-", "∞": "inf", "×": "x", "±": "+/-", "†": "*", "‡": "**", "·": "/"}


class Table(NamedTuple):
    """Plain text in every cell. The first `labels` columns name the row, and the others are numbers."""

    title: str
    headings: list[str]
    rows: list[list[str]]
    notes: list[str]
    labels: int = 1
    key: str = ""
    """What tells it from the other tables of its file, for its LaTeX label."""
    bold: Collection[tuple[int, int]] = ()
    """The row and the column of each cell that stands out."""
    groups: Collection[int] = ()
    """The rows at which the first column's value changes, if rows are grouped by it."""
    status: str = ""
    """Says that the table is partial or unfinished. Every format of the table shows it."""

    @property
    def caption(self) -> str:
        return f"{self.title} ({self.status})" if self.status else self.title


def printable(text: str, console: Console) -> str:
    """Spell in ASCII the signs that the terminal's encoding lacks, so that a limit still reads as a limit."""
    for sign, spelling in ASCII.items():
        if not sign.encode(console.encoding, errors="ignore"):
            text = text.replace(sign, spelling)
    return text


def _width(lines: list[list[str]]) -> int:
    """Return how many characters wide a table is, with its headings on two lines and no other cell broken."""
    widths = []
    for heading, *cells in zip(*lines, strict=True):
        widths.append(max(map(len, [*heading.split(" ", 1), *cells])))
    return sum(widths) + 2 * (len(widths) - 1)


def _fitted(table: Table, width: int) -> Table:
    """Return a short table on its side if it is too wide for the terminal, and is narrower that way."""
    lines = [table.headings, *table.rows]
    turned = [list(column) for column in zip(*lines, strict=True)]
    if _width(lines) <= width or _width(turned) >= _width(lines) or len(lines) >= len(turned):
        return table
    bold = {(column - 1, row + 1) for row, column in table.bold}
    return table._replace(headings=turned[0], rows=turned[1:], labels=1, bold=bold)


def show(table: Table, console: Console) -> None:
    """Print the table, with its caption above and its notes below."""

    def text(content: str, style: str = "") -> Text:
        return Text(printable(content, console), style=style)

    table = _fitted(table, console.width)
    console.print(text(f"\n{table.caption}", "bold"))
    shown = rich.table.Table(box=rich.box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, heading in enumerate(table.headings):
        side: JustifyMethod = "right" if index >= table.labels else "left"
        shown.add_column(text(heading.replace(" ", "\n", 1)), justify=side, overflow="fold")
    for row, cells in enumerate(table.rows):
        shown.add_row(
            *(text(cell, "bold" if (row, at) in table.bold else "") for at, cell in enumerate(cells))
        )
    if table.rows:
        console.print(shown)
    for note in table.notes:
        console.print(text(note, "dim"), soft_wrap=True)


def as_csv(table: pd.DataFrame, for_spreadsheets: bool = True, header: bool = True) -> str:
    """Return the table as CSV. For spreadsheets, text that would be run as a formula gets a leading apostrophe."""

    def inert(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else cell

    shown = table.map(inert) if for_spreadsheets else table
    return shown.to_csv(index=False, header=header, float_format="%.6g", lineterminator="\n")
