"""The link-prediction datasets of the Temporal Graph Benchmark, through its own package."""

import os
import re
import sys
import tempfile
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from pickle import UnpicklingError
from typing import Any
from zipfile import ZipFile

from harness.data.catalogue import Remote
from harness.data.catalogue.download import download
from harness.data.read.files import DAMAGED
from harness.data.stream import EventStream
from harness.errors import InputError

EVENTS = {
    **{"tgbl-wiki": 157_474, "tgbl-review": 4_873_540, "tgbl-coin": 22_809_486},
    **{"tgbl-comment": 44_314_507, "tgbl-flight": 67_169_570},
}
"""As TGB publishes them."""


def is_tgb(dataset: Any) -> bool:
    return (
        isinstance(dataset, str) and bool(re.fullmatch("tgbl-[a-z]+", dataset)) and not Path(dataset).exists()
    )


def folder_of(name: str, data_dir: Path) -> Path:
    return data_dir / name.replace("-", "_")


def open_dataset(name: str, data_dir: Path) -> Any:
    """TGB's object for a dataset. TGB's own downloader checks nothing, so the catalogue's fetches what is missing."""
    try:
        from tgb.linkproppred.dataset import DATA_URL_DICT, PROJ_DIR, LinkPropPredDataset
    except ImportError:
        raise InputError(f"{name} is read by TGB's own package: pip install py-tgb.") from None
    folder, archive = folder_of(name, data_dir), data_dir / f"{name}.zip"
    again = f"Remove {folder} and {archive} to download it again."
    try:
        if name in DATA_URL_DICT and not folder.exists():
            if not archive.exists():
                download(Remote(name=archive.name, url=DATA_URL_DICT[name]), data_dir)
            with tempfile.TemporaryDirectory(dir=data_dir) as scratch, ZipFile(archive) as packed:
                packed.extractall(draft := Path(scratch, "draft"))
                draft.rename(folder)
        with redirect_stdout(sys.stderr):
            # It takes every root to lie under its own folder.
            root = os.path.relpath(data_dir.resolve(), Path(PROJ_DIR).resolve())
            dataset = LinkPropPredDataset(name, root, download=False)
    except (*DAMAGED, ValueError, LookupError, UnpicklingError) as error:
        cause = str(error) if isinstance(error, InputError) else f"{error}. {again}"
        raise InputError(f"TGB could not load {name}: {cause}") from None
    if (events := len(dataset.full_data["sources"])) != EVENTS.get(name, events):
        raise InputError(f"{folder} has {events:,} events, but {name} has {EVENTS[name]:,}. {again}")
    return dataset


def load_tgb(name: str, data_dir: Path) -> EventStream:
    """With TGB's ids, features and split."""
    dataset = open_dataset(name, data_dir)
    src, dst, time, edges = map(dataset.full_data.get, ("sources", "destinations", "timestamps", "edge_feat"))
    edges = None if edges is None else edges.reshape(len(src), -1)
    stream = EventStream.from_events(src, dst, time, edges, dataset.node_feat)
    split = int(dataset.train_mask.sum()), len(stream) - int(dataset.test_mask.sum())
    return replace(stream, split=split, origin=replace(stream.origin, name=name, tgb=str(data_dir.resolve())))
