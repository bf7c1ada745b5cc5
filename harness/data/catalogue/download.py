"""Fetching a catalogue file. It appears under its name only once it is whole and verified."""

import sys
from pathlib import Path
from typing import Any

from harness.data.catalogue import Remote
from harness.errors import InputError
from harness.version import VERSION

RETRIES = 2
TIMEOUT_SECONDS = 30
HEADERS = {"User-Agent": f"cascade-bench/{VERSION}"}
"""Zenodo asks a client to name itself, and refuses the default of requests."""


def by_hand(remote: Remote, data_dir: Path) -> str:
    return f"Fetch {remote.url} by hand and save it as {(data_dir / remote.name).absolute()}"


def download(remote: Remote, data_dir: Path) -> None:
    # With requests, this import costs more than loading a cached stream.
    import pooch

    over_http = pooch.HTTPDownloader(
        progressbar=sys.stderr.isatty(), chunk_size=2**16, timeout=TIMEOUT_SECONDS, headers=HEADERS
    )

    def fetch(url: str, draft: str, owner: Any) -> None:
        Path(draft).unlink()  # only its owner could read it; made anew, it follows the umask
        over_http(url, draft, owner)
        # A login or error page can come with status 200, and not every file has a checksum.
        with Path(draft).open("rb") as file:
            start = file.read(512).removeprefix(b"\xef\xbb\xbf").lstrip()
        if not start or start.startswith(b"<"):
            raise ValueError("the server sent a web page or nothing in place of the data")

    store = pooch.create(
        path=data_dir,
        base_url="",
        registry={remote.name: remote.sha256},
        urls={remote.name: remote.url},
        retry_if_failed=RETRIES,
    )
    try:
        store.fetch(remote.name, downloader=fetch)
    except (OSError, ValueError) as error:
        cause = " ".join(str(error).split()).rstrip(".")
        raise InputError(f"Could not download {remote.name}: {cause}. {by_hand(remote, data_dir)}") from None
