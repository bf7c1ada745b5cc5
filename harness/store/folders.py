"""Where a suite's records, tables and figures lie."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from harness.errors import InputError
from harness.store.files import is_whole
from harness.store.locks import locked
from harness.store.record import Entry, Manifest, Record, is_damaged, read

RESERVED = "published"
EARLIER = "earlier"


class Folders(NamedTuple):
    results: Path
    figures: Path

    @classmethod
    def of_suite(cls, out: Path, suite: str, publish: bool = False) -> "Folders":
        inner = Path(RESERVED, suite) if publish else Path(suite)
        return cls(out / "results" / inner, out / "figures" / inner)

    @classmethod
    def around(cls, results: Path) -> "Folders":
        """From a folder of records. One that was moved out of results/ keeps its figures inside."""
        results = results.resolve()
        if results.parent.name == "results":
            return cls.of_suite(results.parents[1], results.name)
        if results.parent.parts[-2:] == ("results", RESERVED):
            return cls.of_suite(results.parents[2], results.name, publish=True)
        return cls(results, results / "figures")

    @classmethod
    def all_in(cls, folders: Iterable[Path]) -> list["Folders"]:
        """The suites that the folders hold. A folder is a suite's own, a folder of suites, or holds results/."""
        found: list[Path] = []
        for folder in folders:
            names = ("manifest.json", "profiles.json")
            levels = (
                {path.parent for name in names for path in folder.glob(up + name)}
                for up in ("", "*/", "results/*/")
            )
            if not (suites := next(filter(None, levels), None)):
                raise InputError(
                    f"There are no results in {folder}. Give a suite's folder, such as results/quick."
                )
            found += sorted(suites)
        return [*dict.fromkeys(map(cls.around, found))]

    @property
    def manifest(self) -> Path:
        return self.results / "manifest.json"

    @property
    def page(self) -> Path:
        return self.results / "report.html"

    @property
    def profiles(self) -> Path:
        """The manifest of the profiles."""
        return self.results / "profiles.json"

    def profile(self, profile_id: str) -> Path:
        return self.results / "profiles" / f"{profile_id}.json"

    def trace(self, profile_id: str, side: int) -> Path:
        return self.results / "traces" / f"{profile_id}-{side + 1}.json"

    def record(self, run_id: str) -> Path:
        return self.results / "runs" / f"{run_id}.json"

    def weights(self, run_id: str) -> Path:
        return self.home / "weights" / f"{run_id}.pt"

    @property
    def home(self) -> Path:
        """The suite's own folder. An earlier report, which is kept inside it, shares its weights."""
        return self.results.parents[1] if self.results.parent.name == EARLIER else self.results

    @property
    def earlier(self) -> list["Folders"]:
        """The reports that later commands replaced, oldest first."""
        numbered = [path for path in (self.results / EARLIER).glob("*") if path.name.isdecimal()]
        return [Folders.around(path) for path in sorted(numbered, key=lambda path: int(path.name))]

    @property
    def state(self) -> Path:
        """Locks, checkpoints and a cluster's logs. No report reads them."""
        return self.results / ".state"

    @property
    def passed_checks(self) -> Path:
        """The digests of the entries that have passed the check before a score."""
        return self.state / "passed-checks.json"

    def checkpoint(self, run_id: str) -> Path:
        return self.state / f"{run_id}.pt"

    def recorded(self) -> tuple[Manifest, list[tuple[Entry, Record]]]:
        """Read the manifest, and those of its runs that have a record."""
        paths = {entry.id: self.record(entry.id) for entry in read(Manifest, self.manifest).runs}
        records = {key: read(Record, path) for key, path in paths.items() if path.exists()}
        contents = {key: record.model_dump(exclude={"curve"}) for key, record in records.items()}
        manifest = read(Manifest, self.manifest, contents)
        return manifest, [(entry, records[entry.id]) for entry in manifest.runs if entry.id in records]

    def awaited(self) -> int:
        """How many of the manifest's runs have no record yet."""
        entries = read(Manifest, self.manifest).runs if self.manifest.exists() else []
        return sum(not self.record(entry.id).exists() for entry in entries)

    def damaged(self, run_id: str) -> list[Path]:
        """Return which of a run's two files, its record and its weights, are damaged."""
        record, weights = self.record(run_id), self.weights(run_id)
        found = [record] if is_damaged(Record, record) else []
        if weights.exists() and not is_whole(weights):
            found.append(weights)
        return found

    def lacks_weights(self, record: Record) -> bool:
        """Return whether a finished run must be repeated to make its missing weights again."""
        return self.saves_weights(record) and not self.weights(record.id).exists()

    def saves_weights(self, record: Record) -> bool:
        return record.in_series and not self.published and not record.out_of_time

    def finished(self, run_id: str) -> Record | None:
        """Damage is never reused, and neither is a failure, unless the run used up its time limit."""
        if not self.record(run_id).exists() or self.damaged(run_id):
            return None
        record = read(Record, self.record(run_id))
        return record if record.status == "ok" or record.out_of_time else None

    def keep(self, record: Record) -> None:
        """Save a record. A failure never replaces a finished run, but running out of time is a result."""
        if record.status == "failed" and not record.out_of_time and self.finished(record.id):
            record.reason = f"{record.reason} Its earlier record is kept, and the report shows that."
        else:
            record.save(self.record(record.id), compact=self.published)

    @contextmanager
    def held(self, quiet: bool = False) -> Iterator[None]:
        """Wait until no other sweep has the folder, and keep it. The lock ends with its process."""

        def tell(line: str) -> None:
            if not quiet:
                print(line, file=sys.stderr)

        waiting = f"Another sweep is using {self.results}; waiting for it to end."
        with locked(self.state / "sweep.lock", lambda: tell(waiting)) as is_held:
            if not is_held:
                tell(
                    f"The file system of {self.results} has no locks. Start no other command in that folder "
                    "until this one ends, or give --out a folder on another file system."
                )
            yield

    @property
    def published(self) -> bool:
        return self.results.parent.name == RESERVED
