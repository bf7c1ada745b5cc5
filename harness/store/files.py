"""Writing a stored file."""

import uuid
from pathlib import Path


def write_atomically(path: Path, content: bytes) -> None:
    """A reader, or a run killed half-way, sees the old file or the new one and never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    draft.write_bytes(content)
    draft.replace(path)
