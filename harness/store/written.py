"""The files that a report wrote in a folder. Only those are ever replaced or removed."""

import hashlib
import json
import sys
from base64 import b64encode
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Self

from harness.store.files import write_atomically
from harness.store.folders import RESERVED, Folders

LEDGER = ".written"
"""A line of JSON for each file: its name and the hash of its content."""
PAGE_MARK, TEX_MARK = b"cascade-bench report</p>", b"% Needs \\usepackage{booktabs,array,"
REPORT_ENDINGS = (".md", ".csv", ".tex", ".png", ".pdf", ".html")


class Written:
    """Use it in `with`. At the end, what an earlier report wrote and this one did not is removed.

    A file that a user made or edited stays as it is, and the report's file of that name is written beside it.
    """

    def __init__(self, folder: Path, suite: Folders | None = None) -> None:
        self.folder, self._now = folder, dict[Path, str]()
        self._known: set[tuple[Path, str]] = set()
        ledger = folder / LEDGER
        # Published folders are the harness's alone. Version control replaces their files, which no ledger would see.
        self._published = suite.published if suite else folder.resolve().parts[-2:] == ("results", RESERVED)
        for line in ledger.read_bytes().splitlines() if ledger.exists() else ():
            with suppress(ValueError, TypeError):  # a line that a kill cut short
                name, content = json.loads(line)
                self._known.add((folder / name, content))
        was_reported = not suite or suite.manifest.exists() or suite.profiles.exists()
        if self._published or (was_reported and not ledger.exists()):
            self._known |= {
                (path, _hash(path.read_bytes())) for path in self._unlisted(suite) if path.is_file()
            }

    def _unlisted(self, suite: Folders | None) -> Iterator[Path]:
        """Find a report's files by their content, since releases before 0.3.0 kept no ledger."""
        folder = self.folder
        page = suite.page.read_bytes() if suite and suite.page.is_file() else b""
        if PAGE_MARK in page and suite and folder == suite.results:
            yield from (folder / name for name in ("report.html", "runs.csv", "curves.csv", "metrics.csv"))
        for path in folder.glob("*.tex"):
            if path.read_bytes().startswith(TEX_MARK):
                yield from (path.with_suffix(ending) for ending in (".tex", ".md", ".csv"))
                yield from (*folder.glob(f"tabular/{path.name}"), *folder.glob(f"tabular/{path.stem}-*.tex"))
        for path in folder.glob("*.png"):
            if self._published or b64encode(path.read_bytes()) + b'"' in page:
                yield from (path.with_suffix(ending) for ending in (".png", ".pdf", ".csv"))

    def own(self) -> list[Path]:
        """The files that are still as a report wrote them. A ledger cannot name a file outside its folder."""
        inside = {path for path, _ in self._known if path.resolve().is_relative_to(self.folder.resolve())}
        return [path for path in inside if path.suffix in REPORT_ENDINGS and self._is_own(path)]

    def _is_own(self, path: Path) -> bool:
        return path.is_file() and (path, _hash(path.read_bytes())) in self._known

    def write(self, name: str, content: bytes) -> Path:
        """Write a file, and return where it is."""
        path = wanted = self.folder / name
        self._known.add((path, _hash(content)))
        while path.exists() and not (self._published or self._is_own(path)):
            path = path.with_suffix(f".new{wanted.suffix}")
        if path != wanted:
            print(
                f"{wanted} is not as a report wrote it, and is kept. The new one is {path.name}.",
                file=sys.stderr,
            )
        self._now[path] = _hash(content)
        if not self._published:  # first, so that the file is known even if the process is killed
            self.folder.mkdir(parents=True, exist_ok=True)
            with (self.folder / LEDGER).open("ab") as ledger:
                ledger.write(self._line(path, self._now[path]))
        write_atomically(path, content)
        return path

    def _line(self, path: Path, content: str) -> bytes:
        return b"\n" + json.dumps([path.relative_to(self.folder).as_posix(), content]).encode()

    def __enter__(self) -> Self:
        if (found := self.own()) and not self._published:  # an earlier release's page is about to be replaced
            lines = (self._line(path, _hash(path.read_bytes())) for path in found)
            write_atomically(self.folder / LEDGER, b"".join(lines))
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None:
            for path in {*self.own()} - self._now.keys():
                path.unlink()
            if not self._published and (self.folder / LEDGER).exists():
                write_atomically(
                    self.folder / LEDGER, b"".join(self._line(*each) for each in self._now.items())
                )


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
