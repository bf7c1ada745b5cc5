"""Later events: read as the first log was, refused where they do not fit it, and joined to it."""

import ast
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from harness.data.loading import load
from harness.data.read.description import Schema
from harness.data.read.numeric import NUMBER
from harness.data.split import chronological_split
from harness.data.stream import EventStream, Origin
from harness.errors import InputError
from harness.trained.directory import Directory, node_ids, offset, seconds, time_as_given

OF_TABLES, OF_FILES = ("decimal", "missing_ids", "node_features"), ("encoding", "comments", "rows_from")
"""The keys of a description that hold for a later log too, besides those that its schema settles."""
OTHER_UNIT = 500
"""Times that are this many times as large as the log's are in a finer unit."""


def _schema(origin: Origin, known: Directory) -> Schema:
    categories = dict[str, list[str]]()
    # A feature is named as 'price', as 'embedding' 2 or as 'kind' is 'sale'.
    features = [found for name in origin.feature_names if (found := re.match(r"'(\w*)'(?: is (.*))?", name))]
    for found in (found for found in features if found[2]):
        categories.setdefault(found[1], []).append(ast.literal_eval(found[2]))
    return Schema(
        header=origin.header,
        columns={
            role: name for role, name in origin.columns.items() if role in ("src", "dst", "time", "label")
        },
        features=[*dict.fromkeys(found[1] for found in features)] if origin.columns else None,
        categories=categories,
        has_names=[not known.names(side).str.match(NUMBER).all() for side in (0, 1)],
        time_unit=None if origin.dates else origin.unit or "s",
        time_format=origin.described.get("time_format"),
        decimals=origin.decimals,
    )


def load_later(stream: EventStream, events: Any, data_dir: Path, **described: Any) -> EventStream:
    """`stream` and then `events`, which are read as it was unless `described` says otherwise."""
    given, is_frame = stream.origin.described, isinstance(events, pd.DataFrame)
    known = {key: given[key] for key in (OF_TABLES if is_frame else OF_TABLES + OF_FILES) if key in given}
    if isinstance(given.get("columns"), list) and not (is_frame and any(isinstance(c, str) for c in events)):
        known["columns"] = given["columns"]
    directory = Directory(stream)
    known |= {"bipartite": stream.origin.bipartite, "first_log": _schema(stream.origin, directory)}
    return _joined(stream, directory, load(events, data_dir, defaults=known, **described))


def _joined(first: EventStream, known: Directory, later: EventStream) -> EventStream:
    """Known nodes keep their numbers. Validation is all that `first` did not train on, and the test is `later`."""
    name, time, ids = later.origin.name, _times(first, later), node_ids(later)
    is_source = np.isin(np.arange(later.num_nodes), later.src)
    nodes = np.where(is_source, known.find(ids, 0), known.find(ids, 1))
    for side, own in enumerate((is_source, ~is_source)):
        known.require_new(name, ids.filter(own & (nodes < 0)), side)
    new = np.flatnonzero(nodes < 0)
    nodes[new] = first.num_nodes + np.arange(len(new))
    _require_no_repeats(first, name, nodes[later.src], nodes[later.dst], time)
    width, given = first.node_features.shape[1], later.node_features.shape[1]
    if width and len(new) and given != width:
        raise InputError(f"{name} brings new nodes, which need {width} features each; give `node_features`.")
    labels = [pa.nulls(len(each)) if each.labels is None else each.labels for each in (first, later)]
    return EventStream(
        src=np.concatenate([first.src, nodes[later.src]]),
        dst=np.concatenate([first.dst, nodes[later.dst]]),
        time=np.concatenate([first.time, time]),
        edge_features=np.concatenate([first.edge_features, _edge_features(first, later)]),
        node_features=np.concatenate(
            [first.node_features, later.node_features[new, :width].reshape(len(new), width)]
        ),
        split=(chronological_split(first).train_end, len(first)),
        origin=replace(first.origin, tgb=None),
        ids=_end_to_end(known.ids, ids.take(new)),
        labels=None if first.labels is None else _end_to_end(*labels),
    )


def _times(first: EventStream, later: EventStream) -> np.ndarray:
    time, start = later.time + offset(first.origin, later.origin), float(seconds(first.origin))
    name, end = later.origin.name, time_as_given(first, first.time[-1])
    remedy = (
        "" if first.origin.dates else " If its times are in another unit, set `time_unit` or convert them."
    )
    if time[0] < first.time[-1]:
        raise InputError(
            f"{name} starts at {time_as_given(first, time[0])}, before the log ends at {end}. "
            f"Give only the events that follow.{remedy}"
        )
    too_late = start + time[-1] > OTHER_UNIT * (abs(start) + first.time[-1])
    if too_late and remedy and "time_unit" not in later.origin.described:
        raise InputError(
            f"{name} runs to {time_as_given(first, time[-1])}, and the log only to {end}.{remedy}"
        )
    return time


def _require_no_repeats(
    first: EventStream, name: str, src: np.ndarray, dst: np.ndarray, time: np.ndarray
) -> None:
    """Refuse later events that start with the log's last rows, or that hold all the rows of its last time."""
    last, same = first.time == first.time[-1], time == first.time[-1]
    ours, theirs = (first.src[last] << 32 | first.dst[last]).tolist(), (src[same] << 32 | dst[same]).tolist()
    overlaps = (len(ours) - at for at, pair in enumerate(ours) if [pair] == theirs[:1])
    repeated = next((count for count in overlaps if ours[-count:] == theirs[:count]), 0)
    if repeated := len(ours) if Counter(ours) <= Counter(theirs) else repeated:
        raise InputError(
            f"{name} repeats the last {repeated:,} rows of the log, at {time_as_given(first, first.time[-1])}. "
            "Give only the events that follow."
        )


def _end_to_end(first: pa.Array, later: pa.Array) -> pa.Array:
    kind = first.type if later.type in (first.type, pa.null()) else pa.large_string()
    return pa.concat_arrays([pc.cast(each, kind) for each in (first, later)])


def _edge_features(first: EventStream, later: EventStream) -> np.ndarray:
    """The schema has put them in the columns of `first`."""
    name, width, theirs = later.origin.name, first.edge_features.shape[1], later.origin.feature_names
    for lacking in (each for each in first.origin.feature_names if each not in theirs):
        raise InputError(f"{name} lacks the edge feature {lacking.partition(' is ')[0]}, which the log has.")
    if width not in (0, given := later.edge_features.shape[1]):
        raise InputError(f"{name} has {given} edge features, and the log has {width}.")
    return later.edge_features[:, :width]
