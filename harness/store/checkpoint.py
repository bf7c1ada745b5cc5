"""A run's state after its last whole epoch, kept until the run has a record. Only its own engine continues it."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from harness.store.files import read_tensors, set_aside, write_tensors
from harness.store.record import FORMAT, Record


def save(state: dict[str, Any], path: Path, record: Record) -> None:
    write_tensors(path, {"written_by": _stamp(record), **state})


def take_up(path: Path, record: Record) -> dict[str, Any] | None:
    """Return a run's checkpoint, if it has one. A damaged one, or another engine's, is set aside with a warning."""
    if not path.exists():
        return None
    with suppress(ValueError):
        if (state := read_tensors(path, trusted=True)).get("written_by") == _stamp(record):
            return state
    record.warnings.append(
        f"Started again, as its checkpoint was damaged or of another engine: {set_aside(path, path.parent)}."
    )
    return None


def _stamp(record: Record) -> tuple[int, dict[str, str], str]:
    """A run that falls back to the reference engine keeps its ID."""
    return FORMAT, record.code, record.engine
