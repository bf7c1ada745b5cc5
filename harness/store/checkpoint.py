"""A run's state after its last whole epoch, kept until the run has a record. Only its own engine continues it."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from harness.store.files import read_tensors, set_aside, write_tensors
from harness.store.record import FORMAT, Inputs, Record

INPUTS = TypeAdapter(Inputs)


def save(state: dict[str, Any], path: Path, record: Record) -> None:
    write_tensors(path, {"written_by": _stamp(record), "inputs": INPUTS.dump_python(record.inputs), **state})


def take_up(path: Path, record: Record, change_in: Callable[[Inputs], str | None]) -> dict[str, Any] | None:
    """Return a run's checkpoint, if it has one, and give `record` the inputs that the run had read until then.

    A checkpoint is set aside with a warning if it is damaged, is another engine's, or `change_in` its inputs is found.
    """
    if not path.exists():
        return None
    cause = "its checkpoint was damaged or of another engine"
    with suppress(ValueError):
        if (state := read_tensors(path, trusted=True)).get("written_by") == _stamp(record):
            inputs = INPUTS.validate_python(state.pop("inputs", {}))
            if (change := change_in(inputs)) is None:
                record.inputs = inputs
                return state
            cause = change
    record.warnings.append(f"Started again, as {cause}: {set_aside(path, path.parent)}.")
    return None


def _stamp(record: Record) -> tuple[int, dict[str, str], str]:
    """A run that falls back to the reference engine keeps its ID."""
    return FORMAT, record.code, record.engine
