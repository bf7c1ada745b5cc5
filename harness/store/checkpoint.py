"""A run's state after its last whole epoch, kept until the run has a record."""

import io
import pickle
from pathlib import Path
from typing import Any

import torch

from harness.store.files import write_atomically


def save(state: dict[str, Any], path: Path) -> None:
    content = io.BytesIO()
    torch.save(state, content)
    write_atomically(path, content.getvalue())


def load(path: Path) -> dict[str, Any] | None:
    """None if there is none, or if a power cut left only a part of it."""
    try:
        return torch.load(path, weights_only=False)
    except (OSError, EOFError, RuntimeError, pickle.UnpicklingError):
        return None
