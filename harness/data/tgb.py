"""The link-prediction datasets of the Temporal Graph Benchmark, through its own package."""

import os
import re
import sys
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

from harness.data.stream import EventStream
from harness.errors import InputError


def is_tgb(dataset: Any) -> bool:
    return (
        isinstance(dataset, str) and bool(re.fullmatch("tgbl-[a-z]+", dataset)) and not Path(dataset).exists()
    )


def folder_of(name: str, data_dir: Path) -> Path:
    return data_dir / name.replace("-", "_")


def open_dataset(name: str, data_dir: Path) -> Any:
    """TGB's object for it. TGB downloads what is missing."""
    try:
        from tgb.linkproppred.dataset import PROJ_DIR, LinkPropPredDataset
    except ImportError:
        raise InputError(f"{name} is read by TGB's own package: pip install py-tgb.") from None
    try:
        with redirect_stdout(sys.stderr):
            # It takes every root to lie under its own folder.
            return LinkPropPredDataset(name, os.path.relpath(data_dir.resolve(), Path(PROJ_DIR).resolve()))
    except (OSError, ValueError, BadZipFile) as error:
        raise InputError(f"TGB could not load {name} from {folder_of(name, data_dir)}: {error}") from None


def load_tgb(name: str, data_dir: Path) -> EventStream:
    """With TGB's ids, features and split."""
    dataset = open_dataset(name, data_dir)
    src, dst, time, edges = map(dataset.full_data.get, ("sources", "destinations", "timestamps", "edge_feat"))
    edges = None if edges is None else edges.reshape(len(src), -1)
    stream = EventStream.from_events(src, dst, time, edges, dataset.node_feat)
    split = int(dataset.train_mask.sum()), len(stream) - int(dataset.test_mask.sum())
    return replace(stream, split=split, origin=replace(stream.origin, name=name, tgb=str(data_dir.resolve())))
