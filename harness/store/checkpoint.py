"""A run's state after its last whole epoch, kept until the run has a record. Only its own engine continues it."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from harness.store.files import read_header, read_tensors, set_aside, write_tensors
from harness.store.record import FORMAT, Inputs, Record

INPUTS = TypeAdapter(Inputs)
ChangeIn = Callable[[Inputs], str | None]
"""Describes the first of a run's inputs that has changed since, or returns None."""


def save(state: dict[str, Any], path: Path, record: Record) -> None:
    """Write the state. Who wrote it, and what the run has read, go beside it as JSON, which is safe to look at."""
    header = {"written_by": _stamp(record), "inputs": INPUTS.dump_python(record.inputs)}
    write_tensors(path, state, header=json.dumps(header))


def can_take_up(path: Path, record: Record, change_in: ChangeIn) -> bool:
    """Return whether the run has a checkpoint that `take_up` would return. Nothing is unpickled."""
    inputs = _inputs(path, record)
    return inputs is not None and change_in(inputs) is None


def take_up(path: Path, record: Record, change_in: ChangeIn) -> dict[str, Any] | None:
    """Return a run's checkpoint, if it has one, and give `record` the inputs that the run had read until then.

    A checkpoint is set aside with a warning if it is damaged, is another engine's, or `change_in` its inputs is found.
    """
    if not path.exists():
        return None
    inputs = _inputs(path, record)
    change = None if inputs is None else change_in(inputs)
    if inputs is not None and change is None:
        with suppress(ValueError):
            state = read_tensors(path, trusted=True)
            record.inputs = inputs
            return state
    cause = change or "its checkpoint was damaged or of another engine"
    record.warnings.append(f"Started again, as {cause}: {set_aside(path, path.parent)}.")
    return None


def _inputs(path: Path, record: Record) -> Inputs | None:
    """Return what the run had read at its checkpoint, or None if that is missing, damaged or another engine's."""
    with suppress(ValueError):
        header = json.loads(read_header(path))
        if header["written_by"] == _stamp(record):
            return INPUTS.validate_python(header["inputs"])
    return None


def _stamp(record: Record) -> list[Any]:
    """A run that falls back to the reference engine keeps its ID."""
    return [FORMAT, record.code, record.engine]
