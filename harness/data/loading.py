"""From whatever names a dataset to its stream."""

import os
import re
import sys
from pathlib import Path
from typing import Any

import pandas as pd

from harness.data import cache, catalogue
from harness.data.catalogue.download import by_hand, download
from harness.data.limits import require_memory
from harness.data.read.description import Description, expanded, keys_in_spec, read_description
from harness.data.read.files import locate
from harness.data.read.reader import read_files, read_frame, read_temporal_data
from harness.data.read.unpacked import NeedsUnpacking
from harness.data.stream import EventStream
from harness.data.synthetic import Synthetic
from harness.data.tgb import is_tgb, load_tgb
from harness.errors import InputError, unknown
from harness.options import parse_spec

DATA_DIR = Path("datasets")


def load(
    dataset: Any, data_dir: Path | str = DATA_DIR, *, defaults: dict[str, Any] | None = None, **described: Any
) -> EventStream:
    """Load a catalogue name, `synthetic[:options]`, a file, its description, a DataFrame or a TemporalData.

    Keywords are the keys of a description, and `defaults` are such keys for where nothing else sets them.
    Downloads and the cache go in `data_dir`.
    """
    data_dir, defaults = expanded(data_dir), defaults or {}
    if isinstance(dataset, pd.DataFrame):
        return read_frame(dataset, Description.checked(defaults | described, "description"))
    # Whoever holds a TemporalData has imported PyG already, and nobody else should have to.
    if (pyg := sys.modules.get("torch_geometric.data")) and isinstance(dataset, pyg.TemporalData):
        return read_temporal_data(dataset, Description.checked(defaults | described, "description"))
    name = dataset.partition(":")[0].strip().lower() if isinstance(dataset, str) else None
    if (
        isinstance(dataset, EventStream)
        or name == "synthetic"
        or is_tgb(dataset)
        or (name and dataset.lower() in catalogue.entries())
    ):
        if described:
            raise InputError(
                f"{', '.join(described)}: only a file or a table of your own takes a description."
            )
        if isinstance(dataset, EventStream):
            return dataset
        if name == "synthetic":
            return Synthetic.checked(parse_spec(dataset)[1], "synthetic").generate()
        return load_tgb(dataset, data_dir) if is_tgb(dataset) else _published(dataset.lower(), data_dir)
    if not isinstance(dataset, str | os.PathLike):
        raise InputError(
            f"A dataset is a name, a path, a DataFrame or a TemporalData, not {type(dataset).__name__}."
        )
    given = _path_and_keys(os.fspath(dataset), data_dir)[0]
    is_bare_name = not expanded(given).suffix and len(expanded(given).parts) <= 1
    if is_bare_name and not _find(given, data_dir):
        raise unknown("dataset", given, [*catalogue.entries(), "synthetic"])
    path, description = described_file(os.fspath(dataset), data_dir, described, defaults)
    files = locate(path, description)
    hashes = {file: cache.sha256(file) for file in files.on_disk()}
    return cache.with_origin(cache.parsed_once(files, hashes, description, data_dir), str(path), hashes)


def described_file(
    spec: str, data_dir: Path, described: dict[str, Any], defaults: dict[str, Any]
) -> tuple[Path, Description]:
    """Return the table's path and its description. `spec` is a path, `PATH:key=value` or a YAML description."""
    given, keys = _path_and_keys(spec, data_dir)
    path = _find(given, data_dir)
    if path is None:
        places = "" if expanded(given).is_absolute() else f", here or in {data_dir}"
        raise InputError(f"There is no file {given}{places}.")
    owner, described = "description", keys | described
    if path.suffix.lower() in (".yaml", ".yml"):
        owner = str(path)
        path, values = read_description(path)
        if all(isinstance(each.get("columns"), dict) for each in (values, described)):
            described = described | {"columns": values["columns"] | described["columns"]}
        described = values | described
    return path, Description.checked(defaults | described, owner)


def _path_and_keys(dataset: str, data_dir: Path) -> tuple[str, dict[str, Any]]:
    """`events.csv:src=buyer,bipartite=true`, unless a file has that whole name."""
    found = re.fullmatch(r"(.+?):(\s*\w+\s*=.*)", dataset)
    if not found or any(map(os.path.exists, (expanded(dataset), data_dir / dataset))):
        return dataset, {}
    return found[1], keys_in_spec(found[2])


def _find(dataset: str, data_dir: Path) -> Path | None:
    given = expanded(dataset)
    for path in (given, data_dir / given):
        # Unlike Path.exists, this is False for a folder that may not be entered.
        if dataset and os.path.exists(path):  # noqa: PTH110
            return path
    return None


def _published(name: str, data_dir: Path) -> EventStream:
    entry = catalogue.entries()[name]
    path = entry.path(entry.files[0], data_dir)
    if entry.package:
        hashes = {path: cache.sha256(path)}
        stream = read_files(locate(path, entry.read), entry.read)
        entry.check_counts(stream)
        return cache.with_origin(stream, name, hashes, own=False)

    feature_values = entry.events * (entry.edge_features or 0) + entry.nodes * entry.node_features
    mapped = any(entry.path(remote, data_dir).suffix == ".pt" for remote in entry.files)
    require_memory(name, entry.events, 0 if mapped else feature_values)
    missing = [remote for remote in entry.files if not os.path.isfile(entry.path(remote, data_dir))]  # noqa: PTH113
    for remote in missing:
        download(remote, data_dir)
    try:
        files = locate(path, entry.read)
        hashes = {file: cache.sha256(file) for file in files.on_disk()}
        entry.check_hashes(hashes, data_dir)
        stream = cache.parsed_once(files, hashes, entry.read, data_dir, entry.check_counts)
    except NeedsUnpacking:
        raise  # another download would not help
    except InputError as error:
        # A download with no checksum may be sound and very large, with the fault elsewhere.
        again = "The file is kept; remove it to download it again."
        raise InputError(f"{error} {again} {by_hand(entry.files[0], data_dir)}") from None
    return cache.with_origin(stream, name, hashes, own=False)
