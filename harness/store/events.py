"""A user's own events, kept for the weights that were trained on them: a model needs the past to predict.

The copy lies in the data folder, so that a results folder can be shared without it.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from harness.data import stored
from harness.data.stream import ARRAYS, EventStream, Origin
from harness.errors import InputError
from harness.store.files import is_whole, read_tensors

PRIVATE, SHARED = ".events", "events"
"""The folders of copies in a data folder, and in a results folder."""


def copy_name(dataset: str, data: Mapping[str, Any]) -> str:
    """By the dataset's name too, since its hash leaves out the ids and the time of the first event."""
    facts = (dataset, data["sha256"], *([data["naming"]] if "naming" in data else []))
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


def naming(stream: EventStream) -> str:
    """Hash what a stream's digest leaves out, so that two logs that differ only in their ids keep a copy each."""
    texts = (cells.to_pandas().astype(str) for cells in (stream.ids, stream.labels) if cells is not None)
    hashes = b"".join(pd.util.hash_pandas_object(each).to_numpy().tobytes() for each in texts)
    return hashlib.sha256(hashes + repr((stream.origin.start, stream.origin.unit)).encode()).hexdigest()[:16]


def keep_events(stream: EventStream, copy: Path) -> None:
    if not stored.is_whole(copy):
        stored.save(stream, copy, private=True)


def find_events(copies: Iterable[Path]) -> EventStream | None:
    """Open the first of these copies that exists."""
    for path in (path for copy in copies for path in (copy, copy.with_suffix(".pt")) if path.exists()):
        remedy = "Its sweep's command writes it again; or give the data with --dataset."
        if not (stored.is_whole(path) if path.is_dir() else is_whole(path)):
            raise InputError(f"{path} is damaged. {remedy}")
        try:
            stream = stored.mapped(path) if path.is_dir() else _as_tensors(path)
        except (LookupError, TypeError, ValueError):
            raise InputError(f"{path} does not hold a run's events. {remedy}") from None
        # Whoever sent the copy must not choose a folder from which TGB would unpickle.
        return replace(stream, origin=replace(stream.origin, tgb=None))
    return None


def _as_tensors(path: Path) -> EventStream:
    """Open the single file that release 0.2.0 wrote."""
    saved = read_tensors(path)
    held: dict[str, Any] = {name: saved[name].numpy() for name in ARRAYS}
    for name in {"ids", "labels"} & saved.keys():
        held[name] = pa.ipc.open_stream(pa.py_buffer(saved[name].numpy())).read_next_batch()["cells"]
    return EventStream(**held, split=saved["split"], origin=Origin(**json.loads(saved["origin"])))
