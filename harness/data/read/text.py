"""Delimited text as a table, with the line of every row."""

import io
import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, islice
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from harness.data.read import fields
from harness.data.read.description import Description
from harness.data.read.layout import COMMENT, is_value, without_trailing_blanks
from harness.data.read.table import Block, Column, InputTable, Layout
from harness.errors import InputError

HEAD_LINES = 100
BLOCK_CELLS = 500_000
FindLayout = Callable[[list[str], Description, str], Layout]
"""Takes a file's first lines, its description and its name."""


def text_table(file: IO[bytes], name: str, description: Description, find_layout: FindLayout) -> InputTable:
    """Read the layout now, and the rows as the table's blocks are asked for."""
    # Ids are only compared, so a byte from another encoding can stay as its escape.
    text = io.TextIOWrapper(file, description.encoding, errors="backslashreplace")
    head: list[str] = []
    for line in text:
        head.append(line)
        if line.strip() and not COMMENT.match(line):
            break
    head += islice(text, HEAD_LINES)
    if any("\0" in line for line in head):
        raise InputError(
            f"{name} is not UTF-8 text. Save it as CSV in UTF-8, give a compressed file its ending "
            "(.gz, .zip), or set `encoding: utf-16` in a description or as FILE:encoding=utf-16."
        )
    layout = find_layout(head, description, name)
    rows = _Rows(chain(head[layout.skip :], text), layout, name, description.comments)
    return InputTable(name, layout, rows.blocks(), rows.set_aside)


class _Rows:
    def __init__(self, lines: Iterator[str], layout: Layout, name: str, comments: bool | None) -> None:
        self.lines, self.layout, self.name, self.comments = lines, layout, name, comments
        self.set_aside: Counter[str] = Counter()
        # A separator that ends the header names no column, and the rows may or may not repeat it.
        self.width, self.done = len(without_trailing_blanks(layout.header)), layout.skip

    def blocks(self) -> Iterator[Block]:
        found = False
        while batch := list(islice(self.lines, BLOCK_CELLS // self.width + 1)):
            rows, separator = fields.normalised(batch, self.layout.separator)
            # Programs that write tabs seldom quote. If every line is a whole row, a quote is only text.
            has_quotes, lines = '"' in "".join(batch), np.arange(len(batch))
            literal = (
                has_quotes and separator == "\t" and {*fields.counted(rows, "\t", False)} <= {1, self.width}
            )
            if has_quotes and not literal:
                rows, lines = self._joined(batch, rows, separator)
            numbers, self.done = self.done + 1 + lines, self.done + len(batch)
            events = self._events(Column("", rows, f"{self.name}, line", numbers), separator)
            if len(events.cells):
                found = True
                yield partial(self._column, self._split(events, separator, not literal), events, literal)
        if not found:
            raise InputError(f"{self.name} has no events below its header.")

    def _joined(self, batch: list[str], rows: pa.Array, separator: str) -> tuple[pa.Array, np.ndarray]:
        """Join the lines that a quoted field spans, and return the rows and their first lines. `batch` may grow."""
        opens, whole, starts = fields.open_quote(separator), list(batch), np.ones(len(batch), bool)
        for first in np.flatnonzero(pc.match_substring_regex(rows, opens)):
            last, is_open = first, starts[first] and not COMMENT.match(batch[first])
            while is_open:
                batch += islice(self.lines, int((last := last + 1) == len(batch)))
                line = batch[last] if last < len(batch) else ""
                if not line or (line.count(separator) >= self.width - 1 and self._has_values(line)):
                    raise InputError(
                        f"{self.name}, line {self.done + first + 1}: a quote opens here, and would take in the rows "
                        "below. Close the quote or remove it."
                    )
                whole[first], starts[last : last + 1] = whole[first] + line, False
                is_open = pc.match_substring_regex(pa.scalar(f'"{line}'), opens).as_py()
        lines = np.flatnonzero(starts)
        return rows if whole == batch else fields.normalised([whole[at] for at in lines], separator)[0], lines

    def _has_values(self, line: str) -> bool:
        """Whether a line inside a quote looks like a row by itself: it has a number or a date as an early field."""
        return any(map(is_value, line.partition('"')[0].strip().split(self.layout.separator)))

    def _events(self, rows: Column, separator: str) -> Column:
        """Leave out blank rows and comments."""
        kept = np.ones(len(rows.cells), bool)
        for row in np.flatnonzero(rows.matches(r'^[\s,;|"]*([#%]+(\s|$)|$)')):
            kept[row] = self._is_event(
                rows.cells[row].as_py(), separator, f"{rows.place} {rows.numbers[row]}"
            )
        return rows if kept.all() else rows.only(kept)

    def _split(self, rows: Column, separator: str, quoted: bool) -> pa.Table:
        """Split the rows. Empty fields past the last column are dropped, and any other row of another width refused."""
        cells = rows.cells
        if pc.any(pc.ends_with(pc.ascii_rtrim(cells, ' "'), separator)).as_py():
            surplus = fields.counted(cells, separator, quoted) - self.width
            for count in np.unique(surplus[(surplus > 0) & (surplus < 1000)]):
                empty = f'({re.escape(separator)} *("")? *){{{count}}}$'
                cells = pc.if_else(surplus == count, pc.replace_substring_regex(cells, empty, ""), cells)
        if len(table := fields.split(cells, separator, self.width, quoted)) != len(cells):
            row = ((counts := fields.counted(cells, separator, quoted)) != self.width).argmax()
            raise InputError(
                f"{rows.place} {rows.numbers[row]}: {counts[row]} fields where the table has {self.width}. "
                "Complete the row, quote any text that holds the separator, or start a comment with '# '."
            )
        return table

    def _is_event(self, row: str, separator: str, place: str) -> bool:
        """Judge a row that is blank or starts as a comment does. Between spaces a mark stands alone, and is no id."""
        cells = without_trailing_blanks(fields.cells(row, separator))
        if not (cells and COMMENT.match(cells[0])):
            return bool(cells)
        full = (
            separator != " "
            and len(cells) <= self.width <= row.count(separator) + 1
            and any(map(is_value, cells))
        )
        if full and self.comments is None:
            raise InputError(
                f"{place}: this could be a comment, or an event whose id starts with {cells[0][:2]!r}. "
                "Set `comments: true` to skip such rows, or `comments: false` to read them."
            )
        is_comment = not full or bool(self.comments)
        if is_comment:
            self.set_aside["Comment lines skipped"] += 1
        return not is_comment

    def _column(self, columns: pa.Table, rows: Column, literal: bool, index: int) -> Column:
        cells = pc.utf8_trim_whitespace(columns[index].combine_chunks())
        if literal and pc.any(whole := pc.match_substring_regex(cells, '^"([^"]|"")*"$')).as_py():
            inner = pc.replace_substring(pc.utf8_slice_codeunits(cells, 1, -1), '""', '"')
            cells = pc.if_else(whole, pc.utf8_trim_whitespace(inner), cells)
        return Column(self.layout.header[index], cells, rows.place, rows.numbers)
