"""Members of a zip archive that Python cannot decompress. They are read from a copy that the user unpacks."""

import shlex
import zipfile
import zlib
from pathlib import Path

from harness.errors import InputError

READABLE_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)
DEFLATE64 = 9


class NeedsUnpacking(InputError):
    """An archive that is sound, but that another program must unpack."""


def readable(member: zipfile.Path) -> Path | zipfile.Path:
    """Return the member if Python can decompress it, or else its copy in the folder ARCHIVE.unpacked."""
    entry = member.root.getinfo(member.at)
    if entry.compress_type in READABLE_METHODS:
        return member
    archive = Path(str(member.root.filename)).absolute()
    folder = archive.with_suffix(".unpacked")
    copy = folder / member.at
    if copy.is_file() and _crc32(copy) == entry.CRC:
        return copy
    method = "Deflate64" if entry.compress_type == DEFLATE64 else f"method {entry.compress_type}"
    problem = f"{archive} is compressed with {method}, which Python cannot read."
    if folder.exists():
        problem += f" {folder} has no exact copy of its file {member.at}."
    command = shlex.join(["unzip", "-o", str(archive), "-d", str(folder)])
    raise NeedsUnpacking(
        f"{problem} Run `{command}`, or unpack the archive into that folder with 7-Zip. "
        "Keep the archive, and try again."
    )


def _crc32(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while chunk := file.read(2**20):
            checksum = zlib.crc32(chunk, checksum)
    return checksum
