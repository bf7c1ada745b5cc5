"""Refusing the files of a table that keeps a transaction log, such as a Delta Lake table.

The folder of such a table also holds superseded files and deleted rows. Only the log says which rows are current.
"""

import re
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from harness.errors import InputError


class LoggedFormat(NamedTuple):
    name: str
    log_folder: str
    """The log's folder, inside the table's folder."""
    log_file: str
    """A pattern for the name of a file that shows the folder to be the log."""
    export: str
    """Python code that writes the table's current rows as plain Parquet."""


FORMATS = (
    LoggedFormat(
        "a Delta Lake table",
        "_delta_log",
        r".+",
        "deltalake.DeltaTable(TABLE).to_pandas().to_parquet(OUT)",
    ),
    LoggedFormat(
        "an Apache Iceberg table",
        "metadata",
        r"(v\d+|\d+-[\da-f-]+)(\.\w+)?\.metadata\.json(\.gz)?",
        "pyiceberg.catalog.load_catalog(CATALOG).load_table(TABLE).scan().to_pandas().to_parquet(OUT)",
    ),
    LoggedFormat(
        "an Apache Hudi table",
        ".hoodie",
        r".+",
        "spark.read.format('hudi').load(TABLE).write.parquet(OUT)",
    ),
)


def require_no_table_log(files: Iterable[Path | zipfile.Path]) -> None:
    """Refuse files that lie in the folder of a table with a transaction log, at any depth."""
    seen = set[str]()
    for file in files:
        for folder in _folders_above(file):
            if str(folder) not in seen:
                seen.add(str(folder))
                _require_no_log_in(folder)


def _folders_above(file: Path | zipfile.Path) -> Iterator[Path | zipfile.Path]:
    if isinstance(file, zipfile.Path):
        while file.at:
            file = zipfile.Path(file.root, re.sub(r"[^/]*/?$", "", file.at, count=1))
            yield file
        return
    # A file that is a symbolic link may lie in a table, or point into one.
    yield from (file.parent.resolve() / file.name).parents
    yield from file.resolve().parents


def _require_no_log_in(folder: Path | zipfile.Path) -> None:
    for kind in FORMATS:
        try:
            log = folder / kind.log_folder
            names = [entry.name for entry in log.iterdir()] if log.is_dir() else []
        except PermissionError:
            continue  # a folder above the user's own, which is not theirs to list
        if any(re.fullmatch(kind.log_file, name) for name in names):
            raise InputError(
                f"{folder} is {kind.name}. Its files may hold replaced and deleted rows, so they are not read as "
                "plain Parquet. Export the current rows to a place outside the table's folder, and give that "
                f"path. For example: `{kind.export}`."
            )
