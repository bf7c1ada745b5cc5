"""Paths of this machine that a record refers to. The record has a hash, and the user's cache folder has the path."""

import os
from contextlib import suppress
from pathlib import Path

from harness.sources import digest
from harness.store.files import write_atomically


def keep(path: Path) -> str:
    """Return the key under which `find` gives the path back. If nothing can be written, `find` gives None."""
    key = digest([bytes(path)])
    if find(key) is None:
        with suppress(OSError, RuntimeError):
            write_atomically(_folder() / key, bytes(path))
    return key


def find(key: str) -> Path | None:
    with suppress(OSError, RuntimeError):  # a user may have no home folder
        if digest([content := (_folder() / Path(key).name).read_bytes()]) == key:
            return Path(os.fsdecode(content))
    return None


def _folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "cascade-bench", "paths")
