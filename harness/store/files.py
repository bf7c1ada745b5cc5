"""Writing a stored file."""

import io
import uuid
from pathlib import Path
from typing import Any

import torch


def write_atomically(path: Path, content: bytes) -> None:
    """A reader, or a run killed half-way, sees the old file or the new one and never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    draft.write_bytes(content)
    draft.replace(path)


def write_tensors(path: Path, values: dict[str, Any]) -> None:
    content = io.BytesIO()
    torch.save(values, content)
    write_atomically(path, content.getvalue())
