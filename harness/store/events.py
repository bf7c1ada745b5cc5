"""A user's own events, kept for the weights that were trained on them: a model needs the past to predict.

The copy lies in the data folder, so that a results folder can be shared without it.
"""

import hashlib
import json
import shutil
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from harness.data import stored
from harness.data.stream import ARRAYS, EventStream, Origin
from harness.errors import InputError
from harness.store.files import read_tensors

PRIVATE, SHARED = ".events", "events"
"""The folders of copies in a data folder, and in a results folder. A copy is named by its `content_key`."""


def content_key(stream: EventStream) -> str:
    """Hash a stream's events, ids and labels, and how it was read, but no name or path of a file."""
    origin = stream.origin
    reading = replace(
        origin,
        name="",
        sha256={},
        notes=[],
        tgb=origin.tgb and "tgb",
        columns={part: source for part, source in origin.columns.items() if not part.endswith("features")},
        described={key: value for key, value in origin.described.items() if not key.endswith("_features")},
    )
    whole = hashlib.sha256(json.dumps([stream.digest, asdict(reading)], sort_keys=True, default=str).encode())
    for cells in (each.to_pandas() for each in (stream.ids, stream.labels) if each is not None):
        hashable = cells.astype(str) if cells.dtype == object else cells
        whole.update(pd.util.hash_pandas_object(hashable).to_numpy().tobytes())
    return whole.hexdigest()[:16]


def keep_events(stream: EventStream, copy: Path) -> None:
    """Write the copy if it is missing or damaged, or if it names feature files that have since moved."""
    if not (stored.is_whole(copy) and stored.mapped(copy).origin.described == stream.origin.described):
        shutil.rmtree(copy, ignore_errors=True)
        stored.save(stream, copy, private=True)


def find_events(copies: Iterable[Path]) -> EventStream | None:
    """Open the first of these copies that exists."""
    for path in (path for copy in copies for path in (copy, copy.with_suffix(".pt")) if path.exists()):
        with suppress(LookupError, TypeError, ValueError):
            if path.is_file() or stored.is_whole(path):
                stream = _as_tensors(path) if path.is_file() else stored.mapped(path)
                # Whoever sent the copy must not choose a folder from which TGB would unpickle.
                return replace(stream, origin=replace(stream.origin, tgb=None))
        raise InputError(
            f"{path} is damaged, or does not hold a run's events. "
            "Its sweep's command writes it again; or give the data with --dataset."
        )
    return None


def _as_tensors(path: Path) -> EventStream:
    """Open the single file that release 0.2.0 wrote."""
    saved = read_tensors(path)
    held: dict[str, Any] = {name: saved[name].numpy() for name in ARRAYS}
    for name in {"ids", "labels"} & saved.keys():
        held[name] = pa.ipc.open_stream(pa.py_buffer(saved[name].numpy())).read_next_batch()["cells"]
    return EventStream(**held, split=saved["split"], origin=Origin(**json.loads(saved["origin"])))
