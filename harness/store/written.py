"""The files that a report wrote in a folder. Only those are ever replaced or removed."""

import hashlib
import json
import sys
import uuid
from base64 import b64encode
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Self

from harness.store.files import SET_ASIDE, write_atomically
from harness.store.folders import RESERVED, Folders

LEDGER = ".written"
"""A line of JSON for each file: its name and the hash of its content."""
PAGE_MARK, TEX_MARK = b"cascade-bench report</p>", b"% Needs \\usepackage{booktabs,array,"
REPORT_ENDINGS = (".md", ".csv", ".tex", ".png", ".pdf", ".html", ".yaml")


class Written:
    """Use it in `with`. At the end, what an earlier report wrote and this one did not is removed.

    A file that a user made or edited stays as it is, and the report's file of that name is written beside it.
    """

    def __init__(self, folder: Path, suite: Folders | None = None) -> None:
        self.folder, self._now = folder, dict[Path, str]()
        self._known: set[tuple[Path, str]] = set()
        self._state = (suite or Folders.around(folder)).state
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
        """Find a report's files by their content, since a copy of a folder may lack the hidden ledger."""
        folder = self.folder
        page = suite.page.read_bytes() if suite and suite.page.is_file() else b""
        tables = [path for path in folder.glob("*.tex") if path.read_bytes().startswith(TEX_MARK)]
        if suite and folder == suite.results and (tables or PAGE_MARK in page):
            yield from (folder / f"{stem}.csv" for stem in ("runs", "scored_runs", "curves", "metrics"))
            if PAGE_MARK in page:
                yield suite.page
        for path in tables:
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

    def _keep_copies(self, paths: list[Path]) -> None:
        """With no ledger, nothing shows whether a user has edited a report's files, so none may be lost."""
        kept = self._state / SET_ASIDE / f"report-{uuid.uuid4().hex[:8]}"
        for path in paths:
            write_atomically(kept / path.relative_to(self.folder), path.read_bytes())
        print(
            f"The earlier report's files in {self.folder} are replaced. Copies are in {kept}.",
            file=sys.stderr,
        )

    def __enter__(self) -> Self:
        if (found := self.own()) and not self._published:
            if not (self.folder / LEDGER).exists():
                self._keep_copies(found)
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
