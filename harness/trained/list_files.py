"""The files of lists that `predict` writes."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import TextIO

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from harness.data.read.files import PARQUET
from harness.errors import InputError
from harness.store.files import replacing
from harness.table import as_csv

COLUMNS = ["source", "destination", "score"]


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
