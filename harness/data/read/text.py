"""Delimited text as a table, with the line of every row."""

import csv
import io
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from harness.data.read.description import Description
from harness.data.read.layout import COMMENT, Layout, find_layout, is_value, rows, without_trailing_blanks
from harness.data.read.table import Column, Table
from harness.errors import InputError

HEAD_LINES = 100
BLOCK_CELLS = 500_000
# The cells row after row, each row's line counted from the start of its batch, and the lines used.
Cells = tuple[pa.Array, np.ndarray, int]


def text_table(file: IO[bytes], name: str, description: Description) -> Table:
    """Read the layout now, and the rows as the table's blocks are asked for."""
    # Ids are only compared, so a byte from another encoding can stay as its escape.
    text = io.TextIOWrapper(file, description.encoding, errors="backslashreplace")
    head: list[str] = []
    for line in text:
        head.append(line)
        if line.strip() and not COMMENT.match(line):
            break
    head += islice(text, HEAD_LINES)
    try:
        layout = find_layout(head, description, name)
    except csv.Error as error:
        raise InputError(f"{name} is not a table of events: {error}.") from None
    notes: Counter[str] = Counter()
    blocks = _blocks(
        chain(head[layout.skip :], text), replace(layout, comments=description.comments), name, notes
    )
    return Table(
        name,
        layout.header,
        blocks,
        layout.decimal,
        layout.positional,
        layout.konect,
        layout.above,
        layout.separator,
        notes,
    )


def _blocks(
    lines: Iterator[str], layout: Layout, name: str, notes: Counter[str]
) -> Iterator[Callable[[int], Column]]:
    # A separator that ends the header names no column, and the rows may or may not repeat it.
    width = len(without_trailing_blanks(layout.header))
    done, found = layout.skip, False
    while batch := list(islice(lines, BLOCK_CELLS // width + 1)):
        cells, offsets, used = _split(batch, layout, width) or _parse(
            batch, lines, layout, width, name, done, notes
        )
        if len(offsets):
            found = True
            yield partial(_column, cells, done + 1 + offsets, layout.header[:width], name)
        done += used
    if not found:
        raise InputError(f"{name} has no events below its header.")


def _split(batch: list[str], layout: Layout, width: int) -> Cells | None:
    """All lines at once, which is several times faster. None unless each is a full row of whole cells."""
    text = pa.array(batch, pa.large_string())
    if layout.separator == " ":
        split = pc.ascii_split_whitespace(pc.utf8_trim_whitespace(text))
    else:
        split = pc.split_pattern(text, layout.separator)
    blank_or_comment = pc.any(pc.match_substring_regex(text, r'^[\s,;|"]*([#%]|$)')).as_py()
    if blank_or_comment or (np.asarray(split.value_lengths()) != width).any():
        return None
    cells = pc.utf8_trim_whitespace(split.flatten())
    if '"' in "".join(batch):
        if not pc.all(pc.match_substring_regex(cells, r'^("[^"]*"|[^"]*)$')).as_py():
            return None
        cells = pc.utf8_trim_whitespace(pc.ascii_trim(cells, '"'))
    return cells, np.arange(len(batch)), len(batch)


def _parse(
    batch: list[str],
    rest: Iterator[str],
    layout: Layout,
    width: int,
    name: str,
    done: int,
    notes: Counter[str],
) -> Cells:
    """Row by row. A quoted cell may run past the batch, into the rest of the file."""
    reader = rows(chain(batch, rest), layout.separator, strict=True)
    cells: list[str] = []
    offsets = []
    while (offset := reader.line_num) < len(batch):
        try:
            row = next(reader)
        except csv.Error as error:
            raise InputError(f"{name}, line {done + offset + 1}: {error}. Check the row's quotes.") from None
        if len(row) != width or row[0].strip()[:1] in "#%":
            if not "".join(row).strip():
                continue
            if COMMENT.match(row[0].strip()) and _is_comment(
                row, layout, width, f"{name}, line {done + offset + 1}"
            ):
                notes["Comment lines skipped"] += 1
                continue
            if len(row) < width or "".join(row[len(layout.header) :]).strip():
                raise InputError(
                    f"{name}, line {done + offset + 1}: {len(row)} fields where the table has {width}. "
                    "Complete the row, quote any text that holds the separator, or start a comment with '# '."
                )
            del row[width:]
        cells += row
        offsets.append(offset)
    return pc.utf8_trim_whitespace(pa.array(cells, pa.large_string())), np.array(offsets), reader.line_num


def _is_comment(row: list[str], layout: Layout, width: int, place: str) -> bool:
    """Between spaces a mark stands alone, and is no id."""
    cells = [cell.strip() for cell in row]
    full = (
        layout.separator != " "
        and width <= len(cells)
        and not any(cells[width:])
        and any(map(is_value, cells))
    )
    if full and layout.comments is None:
        raise InputError(
            f"{place}: this could be a comment, or an event whose id starts with {cells[0][:2]!r}. "
            "Set `comments: true` to skip such rows, or `comments: false` to read them."
        )
    return not full or bool(layout.comments)


def _column(cells: pa.Array, lines: np.ndarray, header: list[str], name: str, index: int) -> Column:
    return Column(
        header[index], cells.take(np.arange(index, len(cells), len(header))), f"{name}, line", lines
    )
