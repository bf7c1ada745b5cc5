"""Parsed streams on disk, keyed by the content of their files and mapped into memory."""

import hashlib
import json
import os
import shutil
import tempfile
from contextlib import suppress
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from harness.data.read.description import Description
from harness.data.read.files import Files, reading
from harness.data.rows import is_large
from harness.data.stream import ARRAYS, EventStream, Origin, from_bytes

FOLDER = ".cache"


def sha256(path: Path) -> str:
    with reading(path), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def entry_for(files: Files, hashes: dict[Path, str], description: Description, data_dir: Path) -> Path:
    """The cache's folder for these files read in this way. File names count, as they select the format."""
    names = [file and file.name for file in (files.table, files.edge_features, files.node_features)]
    names += [os.path.relpath(path, str(files.table)) for path in hashes if files.parts]
    facts = [_reader_version(), names, list(hashes.values()), description.model_dump()]
    return data_dir / FOLDER / hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:32]


def recall(entry: Path) -> EventStream | None:
    """The stream kept in a folder, or None if it is missing or cut short."""
    try:
        facts = json.loads((entry / "stream.json").read_bytes())
        arrays: dict[str, Any] = {name: _mapped(entry / f"{name}.npy") for name in ARRAYS}
        arrays |= {name: from_bytes(_mapped(entry / f"{name}.npy")) for name in facts["columns"]}
    except (OSError, ValueError, EOFError):
        return None
    split = facts["split"] and tuple(facts["split"])
    stream = EventStream(**arrays, split=split, origin=Origin(**facts["origin"]))
    vars(stream)["digest"] = facts["digest"]
    return stream


def _mapped(path: Path) -> np.ndarray:
    """Copy-on-write, as torch and numba want writable arrays; but a system refuses that beyond its memory."""
    features = path.stem.endswith("features")
    return np.asarray(np.load(path, mmap_mode="r" if features and is_large(path.stat().st_size) else "c"))


def keep(stream: EventStream, entry: Path) -> EventStream:
    """Store a stream and return its mapped copy. Where nothing can be written, return it as it is."""
    columns = stream.columns_as_bytes()
    facts = {
        "digest": stream.digest,
        "split": stream.split,
        "origin": asdict(stream.origin),
        "columns": [*columns],
    }
    with suppress(OSError):
        entry.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=entry.parent) as scratch:
            draft = Path(scratch, "draft")
            draft.mkdir()
            for name, array in (stream.arrays() | columns).items():
                np.save(draft / f"{name}.npy", array)
            (draft / "stream.json").write_text(json.dumps(facts))
            if recall(entry) is None:
                shutil.rmtree(entry, ignore_errors=True)
                # One rename, so that another process sees all of the entry or none.
                draft.rename(entry)
    return recall(entry) or stream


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
