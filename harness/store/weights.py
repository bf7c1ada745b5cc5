"""A run's best weights: the fields of an evaluator's snapshot, by name."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from harness.errors import InputError
from harness.store.files import read_tensors, write_tensors
from harness.store.record import FORMAT


def save_weights(fields: Mapping[str, Any], path: Path) -> None:
    write_tensors(path, {"format": FORMAT, **fields})


def load_weights(path: Path, fields: Iterable[str]) -> list[Any]:
    try:
        saved = read_tensors(path)
        return [saved[field] for field in fields]
    except (KeyError, ValueError):
        raise InputError(
            f"{path} does not hold a run's weights, or is damaged. Its sweep's command repeats the run."
        ) from None
