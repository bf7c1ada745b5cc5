"""A table of plain text, and how a terminal shows it."""

from typing import NamedTuple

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


def show(table: Table, console: Console) -> None:
    console.print(Text(f"\n{table.title}", style="bold"))
    shown = rich.table.Table(box=rich.box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, heading in enumerate(table.headings):
        shown.add_column(
            Text(heading.replace(" ", "\n", 1)),
            justify="right" if index >= table.labels else "left",
            overflow="fold",
        )
    for row in table.rows:
        shown.add_row(*map(Text, row))
    console.print(shown)
    for note in table.notes:
        console.print(Text(note, style="dim"))
