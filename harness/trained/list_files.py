"""The files of `predict`: the sources that it reads, and the lists that it writes."""

import csv
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import TextIO

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from harness.data.read.columns import source_among
from harness.data.read.files import PARQUET, opened, reading
from harness.data.read.layout import COMMENT
from harness.data.stream import Origin
from harness.errors import InputError
from harness.store.files import replacing
from harness.table import as_csv

SEPARATORS = ",;\t"
COLUMNS = ["source", "destination", "score"]
Unknown = Callable[[list[str]], list[str]]
"""Returns the ids that the log does not have."""


def read_sources(path: Path, origin: Origin, unknown: Unknown) -> list[str]:
    """Return the distinct ids of a file with one on each line, or of a table with a column of sources."""
    if path.suffix.lower() in PARQUET:
        with reading(path, pa.ArrowException):
            frame = pd.read_parquet(path).astype("string").fillna("")
        column = source_among([*frame.columns], origin.columns)
        if column is None and frame.shape[1] != 1:
            raise _no_column(path)
        ids = frame.iloc[:, column or 0].tolist()
    else:
        with opened(path) as file:
            text = file.read().decode(origin.described.get("encoding", "utf-8-sig"))
        with reading(path, csv.Error):
            ids = _ids_in(
                [line for line in text.splitlines() if line.strip() and not COMMENT.match(line)],
                path,
                origin,
                unknown,
            )
    if not (distinct := [*dict.fromkeys(filter(None, map(str.strip, ids)))]):
        raise InputError(f"{path} names no source.")
    return distinct


def _ids_in(lines: list[str], path: Path, origin: Origin, unknown: Unknown) -> list[str]:
    whole = [row[0] for row in csv.reader(lines, delimiter="\0")]
    if not whole or not unknown(whole[:1]):
        return whole
    for separator in SEPARATORS:
        header, *rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        if (column := source_among(header, origin.columns)) is not None and (
            len(header) > 1 or separator == "\t"
        ):
            return [row[column] for row in rows if len(row) > column]
    if {*SEPARATORS} & {*"".join(whole)} and unknown(whole) == whole:
        raise _no_column(path)
    return whole


def _no_column(path: Path) -> InputError:
    return InputError(f"{path} has several columns. Call one of them source, or give one id on each line.")


def require_replaceable(path: Path) -> None:
    """Refuse a file that holds anything but earlier lists, so that a slip cannot overwrite a log."""
    if path.suffix.lower() not in (".csv", *PARQUET):
        raise InputError(f"--out {path}: give a name that ends in .csv or .parquet.")
    if path.exists() and not (path.is_file() and path.stat().st_size == 0):
        with suppress(ValueError, OSError):
            is_parquet = path.suffix.lower() in PARQUET
            header = pq.read_schema(path).names if is_parquet else [*pd.read_csv(path, nrows=0)]
            if header in (COLUMNS, [*COLUMNS, "fallback"]):
                return
        raise InputError(f"{path} exists, and does not hold earlier lists. Remove it, or give another name.")


def write_lists(parts: Iterator[pd.DataFrame], path: Path | TextIO, for_spreadsheets: bool) -> None:
    """Write the parts one by one, as CSV or to a Parquet file. A file appears whole or not at all."""
    texts = (as_csv(part, for_spreadsheets, header=not number) for number, part in enumerate(parts))
    if not isinstance(path, Path):
        return path.writelines(texts)
    with replacing(path) as file:
        if path.suffix.lower() not in PARQUET:
            return file.writelines(text.encode() for text in texts)
        tables = (pa.Table.from_pandas(part, preserve_index=False) for part in parts)
        with pq.ParquetWriter(file, (first := next(tables)).schema) as writer:
            for table in chain([first], tables):
                writer.write_table(table)
    return None
