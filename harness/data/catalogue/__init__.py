"""The public datasets that load by name."""

from functools import cache
from importlib.metadata import distribution
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal

import yaml

from harness.data.read.description import Description
from harness.data.stream import EventStream
from harness.errors import InputError
from harness.options import Options

OFFLINE = "collegemsg-minutes"


class Remote(Options):
    """One file, under its publisher's name."""

    name: str
    url: str | None = None
    sha256: str | None = None

    def check(self, path: Path, found: str, remedy: str) -> None:
        if self.sha256 and found != self.sha256:
            raise InputError(
                f"{path} is not the published file: its SHA-256 is {found}, not {self.sha256}. {remedy}"
            )


class ListedDataset(Options):
    source: str
    citation: str
    files: list[Remote]
    """The first holds the events."""
    package: str | None = None
    """The installed distribution that ships the files, so that nothing is downloaded."""
    nodes: int
    has_idle_nodes: bool = False
    """Whether `nodes` counts some that may have no event, and so is only a bound. TGL counts to the largest id."""
    events: int
    edge_features: int | None = 0
    """None where the width is known only once the file is read."""
    node_features: int = 0
    read: Description = Description(time_unit="s")

    def path(self, remote: Remote, data_dir: Path) -> Path:
        if self.package:
            return Path(str(distribution(self.package).locate_file(remote.name)))
        return data_dir / remote.name

    def is_present(self, data_dir: Path) -> bool:
        return all(self.path(remote, data_dir).is_file() for remote in self.files)

    def check_hashes(self, hashes: dict[Path, str], data_dir: Path) -> None:
        for remote in self.files:
            path = self.path(remote, data_dir)
            if remote.sha256:
                remedy = "If that is intended, load it by its path."
                remote.check(path, hashes[path], remedy)

    def check_counts(self, stream: EventStream) -> None:
        nodes = max(stream.num_nodes, self.nodes) if self.has_idle_nodes else stream.num_nodes
        if (nodes, len(stream)) != (self.nodes, self.events):
            raise InputError(
                f"{stream.origin.name} has {stream.num_nodes:,} nodes and {len(stream):,} events, but the "
                f"published file has {self.nodes:,} and {self.events:,}. "
                "If that is intended, load it by its path."
            )


class StudyEntry(Options):
    """Data for the kernel study."""

    kind: Literal["knowledge graph", "signal"]
    size: str
    citation: str
    file: Remote


@cache
def entries() -> dict[str, ListedDataset]:
    return {name: ListedDataset.checked(values, name) for name, values in _listed()["datasets"].items()}


@cache
def study_entries() -> dict[str, StudyEntry]:
    return {name: StudyEntry.checked(values, name) for name, values in _listed()["study"].items()}


def _listed() -> dict[str, Any]:
    return yaml.safe_load(files(__name__).joinpath("catalogue.yaml").read_bytes())
