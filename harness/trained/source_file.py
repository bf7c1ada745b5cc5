"""The file of `predict --sources`. The reader of logs parses it; this module says which column holds the ids."""

import re
from pathlib import Path

import numpy as np
import pyarrow as pa

from harness.data.loading import described_file
from harness.data.read.columns import source_among
from harness.data.read.description import Description
from harness.data.read.files import locate
from harness.data.read.ids import distinct_ids
from harness.data.read.layout import BLANK, COMMENT, SEPARATORS, find_layout, is_value, under_known_header
from harness.data.read.numeric import NUMBER
from harness.data.read.reader import opened_table
from harness.data.read.spreadsheets import require_exact_ids, require_no_totals, without_thousands
from harness.data.read.table import Column, Layout
from harness.data.stream import EventStream
from harness.errors import InputError
from harness.trained.directory import Directory, as_text

HAS_SEPARATOR = re.compile(r"[,;|\t]")


class SourceFile:
    """Reads a file with one id on each line, or a table with a column of sources. The ids are those of `log`."""

    def __init__(self, log: EventStream) -> None:
        self._origin, self._directory = log.origin, Directory(log)

    def read(self, spec: str, data_dir: Path) -> list[str]:
        """Return the file's distinct ids, in order. `spec` takes settings as a dataset's path does."""
        of_log = {
            key: value for key, value in self._origin.described.items() if key in ("encoding", "decimal")
        }
        path, description = described_file(spec, data_dir, {}, of_log)
        with opened_table(locate(path, description), description, self._layout) as table:
            position = source_among(table.header, description, self._origin.columns)
            if position is None and (len(table.header) > 1 or "src" in description.named):
                raise _no_column(table.name, description)
            column = Column.joined([block(position or 0) for block in table.blocks])
        if pa.types.is_nested(column.cells.type):
            raise column.fault(0, "which is not one value", "Give each source a row of its own.")
        is_blank = np.asarray(column.cells.is_null())
        if column.is_text:
            is_blank = is_blank | column.matches(r"^\s*$")
        if is_blank.all():
            raise _no_source(table.name)
        ids = self._ids(column.only(~is_blank), description, table.layout.separator)
        # Without a known header each line is taken whole, and may be a row of several columns.
        if len(table.header) == 1 and not self._known(ids).any() and any(map(HAS_SEPARATOR.search, ids)):
            raise _no_column(table.name, description)
        return ids

    def _ids(self, column: Column, description: Description, separator: str) -> list[str]:
        """Return the distinct ids, after the checks that a log's column of sources gets."""
        are_names = not self._directory.names(0).str.match(NUMBER).all()
        require_exact_ids(column)
        if not are_names:
            column = without_thousands(column, description.decimal, separator)
        require_no_totals(column)
        return distinct_ids(column, are_names).cast(pa.large_string()).to_pylist()

    def _layout(self, head: list[str], description: Description, name: str) -> Layout:
        """Find a header that names the sources. Without one, each line of the file is an id."""
        if isinstance(description.columns, list):
            return find_layout(head, description, name)

        def is_header(cells: list[str]) -> bool:
            if len(cells) == 1 and HAS_SEPARATOR.search(cells[0]):
                return False
            return source_among(cells, description, self._origin.columns) is not None

        def is_spaced_header(cells: list[str]) -> bool:
            return is_header(cells) and not any(map(is_value, cells))

        # An id may look like a header, as "user" and "Customer 7" do. So the header must lie above every known id.
        known = np.flatnonzero(self._known([line.strip().strip('"') for line in head]))
        layout = under_known_header(head, is_header, name, [mark for mark in SEPARATORS if mark != " "])
        if layout is None and not len(known):
            layout = under_known_header(head, is_spaced_header, name, [" "])
        if layout is None or (len(known) and known[0] < layout.skip):
            layout = Layout(["id"], "\t")
        if not any(line.strip(BLANK) and not COMMENT.match(line) for line in head[layout.skip :]):
            raise _no_source(name)
        return layout

    def _known(self, ids: list[str]) -> np.ndarray:
        return self._directory.find(as_text(ids), 0) >= 0


def _no_source(name: str) -> InputError:
    return InputError(f"{name} names no source.")


def _no_column(name: str, description: Description) -> InputError:
    if "src" in description.named:
        return InputError(f"{name} has no column {description.named['src']!r}.")
    return InputError(
        f"{name} has several columns. Call one of them source, name it as FILE:src=NAME, or give one id on each line."
    )
