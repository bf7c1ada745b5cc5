"""A stream as a folder of arrays, for the cache and for the copy that goes with trained weights."""

import hashlib
import json
import shutil
import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import feather

from harness.data.rows import is_large
from harness.data.stream import ARRAYS, EventStream, Origin

FACTS, CHECKSUM = "stream.json", "checksum"


def save(stream: EventStream, folder: Path, private: bool) -> None:
    """Write the folder whole or not at all. Git ignores it, and only its owner can read a `private` one."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        (draft := Path(scratch, "draft")).mkdir()
        (draft / ".gitignore").write_text("*\n")
        for name, array in stream.arrays().items():
            np.save(draft / f"{name}.npy", array)
        for name in ("ids", "labels"):
            if (cells := getattr(stream, name)) is not None:
                feather.write_feather(pa.table({name: cells}), draft / f"{name}.arrow")
        facts = {"digest": stream.digest, "split": stream.split, "origin": asdict(stream.origin)}
        (draft / FACTS).write_text(json.dumps(facts))
        (draft / CHECKSUM).write_bytes(_checksum(draft))
        for path in [draft, *draft.iterdir()] if private else ():
            path.chmod(path.stat().st_mode & 0o700)
        if not is_whole(folder):  # another process may have written it meanwhile
            shutil.rmtree(folder, ignore_errors=True)
            draft.rename(folder)


def _checksum(folder: Path) -> bytes:
    whole = hashlib.sha256()
    for path in sorted([*folder.glob("[!.]*.npy"), *folder.glob("[!.]*.arrow"), folder / FACTS]):
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: whole)
    return whole.hexdigest().encode()


def is_whole(folder: Path) -> bool:
    try:
        return (folder / CHECKSUM).read_bytes() == _checksum(folder)
    except OSError:
        return False


def mapped(folder: Path) -> EventStream:
    """Map a whole folder's arrays into memory."""
    facts = json.loads((folder / FACTS).read_bytes())
    held: dict[str, Any] = {name: _mapped(folder / f"{name}.npy") for name in ARRAYS}
    held |= {path.stem: feather.read_table(path)[0].combine_chunks() for path in folder.glob("[!.]*.arrow")}
    stream = EventStream(
        **held, split=facts["split"] and tuple(facts["split"]), origin=Origin(**facts["origin"])
    )
    vars(stream)["digest"] = facts["digest"]
    return stream


def _mapped(path: Path) -> np.ndarray:
    """Copy-on-write, as torch and numba want writable arrays; but a system refuses that beyond its memory."""
    features = path.stem.endswith("features")
    return np.asarray(np.load(path, mmap_mode="r" if features and is_large(path.stat().st_size) else "c"))
