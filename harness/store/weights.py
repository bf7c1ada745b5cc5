"""The file of a run's best weights, with the node memory that training had left at that point."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from harness.data.stream import EventStream
from harness.errors import InputError
from harness.store.files import read_tensors, write_tensors
from harness.store.record import FORMAT
from harness.store.sealing import key_of, sealed, unsealed


def stored_form(
    weights: dict[str, Any], memory: dict[str, Any] | None, position: int, key: bytes
) -> dict[str, Any]:
    """Return the fields of a snapshot as a file holds them. `key` encrypts the memory."""
    return {"weights": weights, "sealed_memory": memory and sealed(memory, key), "position": position}


def snapshot_fields(
    stored: Mapping[str, Any], key: bytes
) -> tuple[dict[str, Any], dict[str, Any] | None, int]:
    """Return the weights, the memory and the position that `stored_form` was given."""
    memory = None
    if stored.get("sealed_memory"):
        memory = unsealed(stored["sealed_memory"], key)
    elif stored.get("memory"):
        # Before 0.4.0 only the protocol `tgl` saved memory. It was not encrypted, and node memory had no path.
        memory = {
            name if "." in name else f"memory.{name}": table for name, table in stored["memory"].items()
        }
    return stored["weights"], memory, stored["position"]


def save_weights(stored: Mapping[str, Any], path: Path) -> None:
    write_tensors(path, {"format": FORMAT, **stored})


def load_weights(path: Path, stream: EventStream) -> tuple[dict[str, Any], dict[str, Any] | None, int]:
    """Return the weights, the memory and the position that a run on `stream` saved."""
    try:
        return snapshot_fields(read_tensors(path), key_of(stream))
    except (KeyError, ValueError):
        raise InputError(
            f"{path} does not hold a run's weights, or is damaged. Its sweep's command repeats the run."
        ) from None
