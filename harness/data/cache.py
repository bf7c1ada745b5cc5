"""Parsed streams on disk, keyed by the content of their files."""

import hashlib
import json
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from harness.data import stored
from harness.data.read.description import Description
from harness.data.read.files import Files, reading
from harness.data.read.reader import read_files
from harness.data.stream import EventStream

FOLDER = ".cache"


def sha256(path: Path) -> str:
    with reading(path), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def parsed_once(
    files: Files,
    hashes: dict[Path, str],
    description: Description,
    data_dir: Path,
    check_published: Callable[[EventStream], None] | None = None,
) -> EventStream:
    """Parse the files unless the cache holds them undamaged. Only a published dataset's entry is not private."""
    # File names count, as they select the format.
    names = [file and file.name for file in (files.table, files.edge_features, files.node_features)]
    names += [os.path.relpath(path, str(files.table)) for path in hashes if files.parts]
    facts = [_reader_version(), names, list(hashes.values()), description.model_dump()]
    entry = data_dir / FOLDER / hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:32]
    known = stored.is_whole(entry)
    stream = stored.mapped(entry) if known else read_files(files, description)
    if check_published:
        check_published(stream)
    if not known:
        with suppress(OSError):  # where nothing can be written, the stream stays in memory
            stored.save(stream, entry, private=not check_published)
            return stored.mapped(entry)
    return stream


def with_origin(stream: EventStream, name: str, hashes: dict[Path, str], own: bool = True) -> EventStream:
    """Name a stream after the files it was asked for by, which may be copies of those that were parsed."""
    seen = {path.name: value for path, value in hashes.items()}
    named = replace(stream, origin=replace(stream.origin, name=name, sha256=seen, own=own))
    vars(named)["digest"] = stream.digest
    return named


@cache
def _reader_version() -> str:
    """A change to the readers must not be answered with what the old ones made."""
    sources = sorted(Path(__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()
