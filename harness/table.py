"""A table of plain text, how a terminal shows it, and a DataFrame as CSV."""

from collections.abc import Collection
from typing import NamedTuple

import pandas as pd
import rich.box
import rich.table
from rich.console import Console
from rich.text import Text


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


def show(table: Table, console: Console) -> None:
    """A short table is turned on its side if the terminal is so narrow that its numbers would be broken."""
    columns = [*map(list, zip(table.headings, *table.rows, strict=True))]
    narrowest = sum(2 + max(map(len, " ".join(column).split()), default=0) for column in columns)
    if narrowest > console.width and len(table.rows) + 1 < len(columns):
        bold = {(column - 1, row + 1) for row, column in table.bold}
        table = table._replace(headings=columns[0], rows=columns[1:], labels=1, bold=bold)
    console.print(Text(f"\n{table.caption}", style="bold"))
    shown = rich.table.Table(box=rich.box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, heading in enumerate(table.headings):
        shown.add_column(
            Text(heading.replace(" ", "\n", 1)),
            justify="right" if index >= table.labels else "left",
            overflow="fold",
        )
    for row, cells in enumerate(table.rows):
        shown.add_row(
            *(Text(cell, style="bold" * ((row, at) in table.bold)) for at, cell in enumerate(cells))
        )
    if table.rows:
        console.print(shown)
    for note in table.notes:
        console.print(Text(note, style="dim"), soft_wrap=True)


def as_csv(table: pd.DataFrame, for_spreadsheets: bool = True, header: bool = True) -> str:
    """For spreadsheets, text that would be run as a formula gets a leading apostrophe."""

    def inert(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else cell

    shown = table.map(inert) if for_spreadsheets else table
    return shown.to_csv(index=False, header=header, float_format="%.6g", lineterminator="\n")
