"""Rows of any format, each able to say where it came from."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from harness.data.read.description import Description
from harness.errors import InputError


@dataclass(frozen=True)
class Column:
    """Cells, and the line or row number of each."""

    name: str
    cells: pa.Array
    place: str
    """Reads as a place once a number follows it: `events.csv, line`."""
    numbers: np.ndarray

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        numbers = np.concatenate([part.numbers for part in parts])
        return replace(parts[0], cells=cells_of(parts), numbers=numbers)

    def compact(self) -> Self:
        """Integers in place of text where no digit is lost by it. They are smaller, and faster to hash."""
        if not (self.is_text and pc.all(pc.ascii_is_decimal(self.cells)).as_py()):
            return self
        digits = np.asarray(pc.binary_length(self.cells).fill_null(0))
        padded = np.asarray(pc.starts_with(self.cells, "0").fill_null(False)) & (digits > 1)
        return self if digits.max() > 18 or padded.any() else replace(self, cells=self.cells.cast(pa.int64()))

    def only(self, kept: np.ndarray) -> Self:
        return replace(self, cells=self.cells.filter(kept), numbers=self.numbers[kept])

    def text(self) -> pa.Array:
        return self.cells.cast(pa.large_string())

    def matches(self, pattern: str) -> np.ndarray:
        return np.asarray(pc.match_substring_regex(self.text(), pattern).fill_null(False))

    @property
    def is_text(self) -> bool:
        return bool(pa.types.is_large_string(self.cells.type))

    def fault(self, row: int, problem: str, remedy: str) -> InputError:
        cell = self.cells[int(row)].as_py()
        shown = "is empty" if cell in (None, "") else f"holds {str(cell)[:60]!r}, {problem}"
        return InputError(f"{self.place} {self.numbers[row]}: column {self.name!r} {shown}. {remedy}")

    def refuse(self, bad: np.ndarray | pa.Array, problem: str, remedy: str) -> None:
        """Stop at the first row marked bad, if there is one."""
        bad = np.asarray(bad)
        if bad.any():
            raise self.fault(int(bad.argmax()), problem, remedy)


def cells_of(columns: Sequence[Column]) -> pa.Array:
    """The cells end to end, as text if their types differ."""
    cells = [column.cells for column in columns]
    if len({part.type for part in cells}) > 1:
        cells = [part.cast(pa.large_string()) for part in cells]
    return pa.concat_arrays(cells)


Block = Callable[[int], Column]
"""Some consecutive rows. It gives the column at a position."""


@dataclass(frozen=True)
class Layout:
    """How a table is written. All but the header and the decimal mark concern text files."""

    header: list[str]
    separator: str = ""
    skip: int = 0
    """How many lines come before the events."""
    above: int = 0
    """How many of those are above the table: titles, comments and blank lines."""
    positional: bool = False
    """The file has no header: the names follow the convention of SNAP and KONECT."""
    decimal: str = "."
    konect: str | None = None
    """The kind of graph on a KONECT file's first line."""


@dataclass(frozen=True)
class InputTable:
    """Named columns, a block of rows at a time, so that a wide file is never held whole as text."""

    name: str
    layout: Layout
    blocks: Iterator[Block]
    set_aside: Counter[str] = field(default_factory=Counter)
    """Rows that are no events, by the reason. It grows as the blocks are read."""

    @property
    def header(self) -> list[str]:
        return self.layout.header


def frame_table(frame: pd.DataFrame, name: str, description: Description) -> InputTable:
    """A DataFrame as one block. Its rows count from 0, as `iloc` does."""
    if any(level is not None and level not in frame.columns for level in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    if frame.empty:
        raise InputError(f"{name} has no events.")
    header = description.columns if isinstance(description.columns, list) else list(map(str, frame.columns))
    if len(header) != frame.shape[1]:
        raise InputError(f"{name} has {frame.shape[1]} columns, but `columns` names {len(header)}.")
    rows = np.arange(len(frame))

    def column(index: int) -> Column:
        series = frame.iloc[:, index]
        try:
            cells = pa.array(series, from_pandas=True)
        except (pa.ArrowException, OverflowError):
            # Mixed types and integers past 64 bits have no Arrow type; as text they read like a CSV's.
            cells = pa.array(series.astype("string"), from_pandas=True)
        if isinstance(cells, pa.ChunkedArray):
            cells = cells.combine_chunks()
        if pa.types.is_dictionary(cells.type):
            cells = cells.dictionary_decode()
        if pa.types.is_string(cells.type) or pa.types.is_string_view(cells.type):
            cells = cells.cast(pa.large_string())
        return Column(header[index], cells, f"{name}, row", rows)

    return InputTable(name, Layout(header, decimal=description.decimal or "."), iter([column]))
