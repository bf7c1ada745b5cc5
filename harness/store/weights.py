"""The file of a run's best weights, with the node memory that training had left at that point."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from harness.data.stream import EventStream
from harness.errors import InputError
from harness.store.files import read_tensors, write_tensors
from harness.store.record import FORMAT
from harness.store.sealing import key_of, sealed, unsealed

Fields = tuple[dict[str, Any], dict[str, Any] | None, int, int]
"""The fields of the evaluator's snapshot: its weights, memory, position and nodes."""
Key = Callable[[], bytes]
"""Returns the key of the memory. That takes a hash of the whole stream, which a model without memory is spared."""


def stored_form(snapshot: Fields, key: Key) -> dict[str, Any]:
    """Return a snapshot as a file holds it. `key` encrypts the memory."""
    weights, memory, position, nodes = snapshot
    stored = {"weights": weights, "position": position, "nodes": nodes}
    if memory:
        stored["sealed_memory"] = sealed(
            {path: _without_empty_rows(value) for path, value in memory.items()}, key()
        )
    return stored


def _without_empty_rows(value: Any) -> Any:
    """Return a table as its rows that are not zero, and their mask. On a sparse stream, most rows are zero."""
    if getattr(value, "ndim", 0) < 2:
        return value
    filled = value.any(dim=-1).bool()
    return {"filled": filled, "rows": value[filled]}


def _with_empty_rows(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    filled, rows = value["filled"], value["rows"]
    table = rows.new_zeros(*filled.shape, rows.shape[-1])
    table[filled] = rows
    return table


def snapshot_fields(stored: Mapping[str, Any], key: Key) -> Fields:
    """Return the fields of the snapshot that `stored_form` was given."""
    memory = None
    if stored.get("sealed_memory"):
        memory = {
            path: _with_empty_rows(value) for path, value in unsealed(stored["sealed_memory"], key()).items()
        }
    elif stored.get("memory"):
        # Before 0.4.0 only the protocol `tgl` saved memory. It was not encrypted, and node memory had no path.
        memory = {
            name if "." in name else f"memory.{name}": table for name, table in stored["memory"].items()
        }
    return stored["weights"], memory, stored["position"], stored.get("nodes", 0)


def save_weights(stored: Mapping[str, Any], path: Path) -> None:
    write_tensors(path, {"format": FORMAT, **stored})


def load_weights(path: Path, stream: EventStream) -> Fields:
    """Return the fields of the snapshot that a run on `stream` saved."""
    try:
        return snapshot_fields(read_tensors(path), partial(key_of, stream))
    except (KeyError, ValueError):
        raise InputError(
            f"{path} does not hold a run's weights, or is damaged. Its sweep's command repeats the run."
        ) from None
