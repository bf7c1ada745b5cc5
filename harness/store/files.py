"""Writing a stored file so that it is whole or absent, and telling later whether it still is."""

import io
import os
import pickle
import uuid
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

SET_ASIDE = "set-aside"
HEADER = "header.json"


def write_atomically(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Open a file to write. A reader sees the old file or the new one and never a part, even after a power cut."""
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, f"Cannot write ({error.strerror})", str(path)) from None
    finally:
        with suppress(OSError):
            draft.unlink()


def write_tensors(path: Path, values: dict[str, Any], header: str | None = None) -> None:
    """Write a file of tensors. A `header` goes into its zip archive as a text of its own, which torch ignores."""
    import torch  # a report reads the rest of the store without it

    content = io.BytesIO()
    torch.save(values, content)
    if header is not None:
        with zipfile.ZipFile(content, "a") as archive:
            folder = archive.namelist()[0].partition("/")[0]  # torch requires all members to be in one folder
            archive.writestr(f"{folder}/{HEADER}", header)
    write_atomically(path, content.getvalue())


def read_header(path: Path) -> bytes:
    """Return the header of a file of tensors, and raise ValueError if the file is damaged or has none."""
    if is_whole(path):
        with zipfile.ZipFile(path) as archive:
            for name in archive.namelist():
                if name.endswith(f"/{HEADER}"):
                    return archive.read(name)
    raise ValueError(f"{path} has no header that can be read.")


def read_tensors(path: Path, trusted: bool = False) -> dict[str, Any]:
    """Read a file of tensors, and raise ValueError if it is damaged or is no such file.

    Only a `trusted` file may run code, or put its tensors on a GPU.
    """
    import torch

    with suppress(OSError, EOFError, RuntimeError, ImportError, AttributeError, pickle.UnpicklingError):
        if is_whole(path):
            return torch.load(path, map_location=None if trusted else "cpu", weights_only=not trusted)
    raise ValueError(f"{path} cannot be read.")


def is_whole(path: Path) -> bool:
    """Check a file of tensors against the checksums of its zip archive, which torch writes and never reads."""
    try:
        with zipfile.ZipFile(path) as archive:
            return bool(archive.namelist()) and archive.testzip() is None
    except (OSError, EOFError, ValueError, RuntimeError, zipfile.BadZipFile):
        return False


def set_aside(path: Path, state: Path) -> str:
    """Move a file into the folder `state`, and say where it is."""
    kept = state / SET_ASIDE / f"{path.stem}-{uuid.uuid4().hex[:8]}{path.suffix}"
    kept.parent.mkdir(parents=True, exist_ok=True)
    path.rename(kept)
    return f"{path.parent.name}/{path.name} is now {kept.relative_to(state.parent).as_posix()}"
