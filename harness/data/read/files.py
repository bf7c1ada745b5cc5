"""Finding a dataset's files, on disk or inside a zip archive, and opening them."""

import bz2
import gzip
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from harness.data.read.columns import natural
from harness.data.read.description import Description
from harness.data.read.table_logs import require_no_table_log
from harness.data.read.unpacked import readable
from harness.errors import InputError, require_utf8

File = Path | zipfile.Path
DECOMPRESS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
# zipfile raises RuntimeError for a password or a compression method that it lacks.
DAMAGED = (OSError, EOFError, UnicodeError, RuntimeError, zipfile.BadZipFile, zlib.error, lzma.LZMAError)
PARQUET = (".parquet", ".pq")
JSON_LINES = (".jsonl", ".ndjson", ".json")
DYGLIB = re.compile(r"ml_.+\.csv")
TGL = re.compile(r"edges\.csv")
TGB = re.compile(r".+_edgelist.*\.csv")
TABLE = re.compile(
    r"out\..+|(?!readme|licen[cs]e).+\.(csv|tsv|txt|dat|edges|inter|jsonl|parquet)", re.IGNORECASE
)


@dataclass(frozen=True)
class Files:
    """A table of events and the feature matrices that go with it."""

    table: File
    edge_features: File | None
    node_features: File | None
    parts: tuple[Path, ...] = ()
    """The Parquet files that make up the table, where that is a folder."""

    def on_disk(self) -> list[Path]:
        """The files whose content decides the stream."""
        parts = [
            part
            for part in (*(self.parts or [self.table]), self.edge_features, self.node_features)
            if part is not None
        ]
        paths = (part if isinstance(part, Path) else Path(str(part.root.filename)) for part in parts)
        return list(dict.fromkeys(paths))


def plain_name(file: File) -> str:
    """The file's name without the ending that compression adds."""
    name = Path(file.name)
    return name.stem if name.suffix.lower() in DECOMPRESS else name.name


@contextmanager
def reading(file: File, *more: type[Exception]) -> Iterator[None]:
    """Report a missing or damaged file by name. `more` are the errors of a reader that mean damage too."""
    damaged: tuple[type[Exception], ...] = (*DAMAGED, *more)
    try:
        yield
    except damaged as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(
            f"{file} cannot be read: {cause}. Check that it is there, whole, and what its name says."
        ) from None


@contextmanager
def opened(file: File) -> Iterator[IO[bytes]]:
    """The file's bytes, decompressed."""
    decompress = DECOMPRESS.get(Path(file.name).suffix.lower())
    with reading(file):
        source = readable(file) if isinstance(file, zipfile.Path) else file
        with source.open("rb") as raw:
            yield decompress(raw) if decompress else raw


def locate(path: Path, description: Description) -> Files:
    """The files behind a path, which may be a table, a folder or a zip archive."""
    if re.search(r"\.(tar|tgz|7z|rar)$", plain_name(path), re.IGNORECASE):
        raise InputError(f"{path}: zip is the only kind of archive that is read. Unpack it first.")
    table: File = path
    with reading(path):
        parts = _parquet_parts(path) if path.is_dir() and not description.member else ()
        if path.is_dir() and not parts:
            table = _table_among(path, list(path.iterdir()), description.member)
        elif path.suffix.lower() == ".zip":
            archive = zipfile.ZipFile(path)
            members = [zipfile.Path(archive, name) for name in archive.namelist()]
            table = _table_among(path, members, description.member)
        elif description.member:
            raise InputError(f"{path} is neither a zip archive nor a folder, so `member:` does not apply.")
        if parts or Path(plain_name(table)).suffix.lower() in PARQUET:
            require_no_table_log(parts or [table])
    require_utf8(str(table))
    edges, nodes = _companions(table)
    if description.edge_features or description.features is not None:
        edges = Path(description.edge_features) if description.edge_features else None
    if description.node_features is not None:
        nodes = Path(description.node_features) if description.node_features else None
    return Files(table, edges, nodes, parts)


def _parquet_parts(folder: Path) -> tuple[Path, ...]:
    """As Spark, Dask and Arrow write them. A folder that holds any other file has none."""
    parts = []
    for path in folder.rglob("[!._]*"):
        if path.is_file() and not re.search("/[._]", "/" + path.relative_to(folder).as_posix()):
            if path.suffix.lower() not in PARQUET:
                return ()
            parts.append(path)
    return tuple(sorted(parts, key=lambda part: natural(str(part))))


def _table_among(container: Path, entries: list[Any], member: str | None) -> File:
    files = [entry for entry in entries if entry.is_file() and not entry.name.startswith(".")]
    if member:
        found = [file for file in files if f"/{file}".replace("\\", "/").endswith(f"/{member}")]
    else:
        kinds = ([f for f in files if kind.fullmatch(plain_name(f))] for kind in (DYGLIB, TGL, TGB, TABLE))
        found = next(filter(None, kinds), files)
    if len(found) != 1:
        # Naming one file would be the wrong remedy for a table with a transaction log.
        require_no_table_log(found or container.rglob("*"))
        names = ", ".join(sorted(file.name for file in found or files)[:10]) or "no files"
        raise InputError(f"{container} holds {names}. Name the event file with `member:` in a description.")
    return found[0]


def _companions(table: File) -> tuple[File | None, File | None]:
    name = plain_name(table)
    if DYGLIB.fullmatch(name):
        names = (f"{Path(name).stem}.npy", f"{Path(name).stem}_node.npy")
    elif TGL.fullmatch(name):
        names = ("edge_features.pt", "node_features.pt")
    else:
        return None, None
    folder: Any = table.parent
    edges, nodes = (folder / name for name in names)
    return (edges if edges.exists() else None), (nodes if nodes.exists() else None)
