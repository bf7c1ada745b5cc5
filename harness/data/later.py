"""What a user says after training, in the terms of the stream: ids, times, and a later log."""

import re
from collections.abc import Iterable
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from harness.data.loading import load
from harness.data.read.description import TimeUnit
from harness.data.read.ids import plain_names
from harness.data.read.table import Column
from harness.data.read.times import ISO_DAY, SECONDS, read_times
from harness.data.split import chronological_split
from harness.data.stream import EventStream, Origin
from harness.errors import InputError

SIDES = ("source", "destination")
OF_TABLES = (
    "columns",
    "features",
    "label",
    "time_unit",
    "time_format",
    "decimal",
    "missing_ids",
    "node_features",
)
OF_FILES = ("encoding", "comments", "rows_from")
"""The keys of a description that hold for a later log too."""


def _ids(stream: EventStream) -> pa.Array:
    return pa.array(np.arange(stream.num_nodes)) if stream.ids is None else stream.ids


class Directory:
    """Nodes by their ids, which are compared as text. Only where there are two id spaces does the side matter."""

    def __init__(self, stream: EventStream) -> None:
        self.ids = _ids(stream)
        self._bipartite = stream.origin.bipartite
        sides = (
            (np.unique(stream.src), stream.destinations) if self._bipartite else [np.arange(len(self.ids))]
        )
        self._sides = [(nodes, pd.Index(self.ids.take(nodes).cast(pa.large_string()))) for nodes in sides]

    def find(self, ids: pa.Array, side: int) -> np.ndarray:
        """-1 for one that is unknown."""
        nodes, names = self._sides[side * self._bipartite]
        found = names.get_indexer(pd.Index(ids.cast(pa.large_string())))
        return np.where(found < 0, -1, nodes[found])

    def nodes(self, ids: Iterable[Any], side: int) -> np.ndarray:
        names = plain_names(pa.array([*map(str, ids)], pa.large_string()))
        if ((found := self.find(names, side)) < 0).any():
            kind = SIDES[side] if self._bipartite else "node"
            raise InputError(
                f"The log has no {kind} {names[int(found.argmin())].as_py()!r}. "
                "An id is known once it has an event; add later events to bring in new ones."
            )
        return found

    def ids_of(self, nodes: np.ndarray) -> pd.Series:
        return self.ids.take(nodes).to_pandas()


def time_in(stream: EventStream, given: Any) -> float:
    """A time as the stream's file would have it, or an ISO date, counted from the first event."""
    origin, is_date = stream.origin, bool(re.match(ISO_DAY, str(given)))
    pattern = None if is_date else origin.described.get("time_format")
    column = Column("at", pa.array([str(given)], pa.large_string()), "Time", np.ones(1, int))
    unit = None if is_date or pattern or origin.dates else cast(TimeUnit, origin.unit or "s")
    read = read_times(column, unit, pattern, ".")
    return _offset(origin, Origin(repr(given), start=read.start, unit=read.unit, dates=read.dates))


def time_as_given(stream: EventStream, elapsed: float) -> Any:
    origin = stream.origin
    if origin.dates:
        return pd.Timestamp(round((_seconds(origin) + Fraction(elapsed)) * 10**6), unit="us", tz="UTC")
    ticks = Fraction(origin.start) + Fraction(elapsed) / SECONDS[origin.unit or "s"]
    return int(ticks) if ticks.denominator == 1 else float(ticks)


def _seconds(origin: Origin) -> Fraction:
    return Fraction(origin.start) * SECONDS[origin.unit or "s"]


def _offset(first: Origin, later: Origin) -> float:
    if first.dates != later.dates:
        kinds = "numbers", "dates"
        raise InputError(f"The times of {first.name} are {kinds[first.dates]}, unlike {later.name}.")
    return float(_seconds(later) - _seconds(first))


def load_later(stream: EventStream, events: Any, data_dir: Path, **described: Any) -> EventStream:
    """`stream` and then `events`, which are read as it was unless `described` says otherwise."""
    origin, is_frame = stream.origin, isinstance(events, pd.DataFrame)
    known = {k: v for k, v in origin.described.items() if k in OF_TABLES or (k in OF_FILES and not is_frame)}
    known |= {"bipartite": origin.bipartite} | ({} if origin.dates or origin.unit else {"time_unit": "s"})
    if is_frame and isinstance(known.get("columns"), list) and any(isinstance(name, str) for name in events):
        del known["columns"]
    if is_frame and any(dtype.kind == "M" for dtype in events.dtypes):
        known.pop("time_format", None)
    later = load(events, data_dir, defaults=known, **described)
    if origin.unit and not (origin.dates or later.origin.unit):  # only the first log's header gave the unit
        later = load(events, data_dir, defaults=known | {"time_unit": origin.unit}, **described)
    return joined(stream, later)


def joined(first: EventStream, later: EventStream) -> EventStream:
    """Known nodes keep their numbers. Validation is all that `first` did not train on, and the test is `later`."""
    name, time = later.origin.name, later.time + _offset(first.origin, later.origin)
    if time[0] < first.time[-1]:
        raise InputError(
            f"{name} starts at {time_as_given(first, time[0])}, before the log ends at "
            f"{time_as_given(first, first.time[-1])}. Give only the events that follow."
        )
    known, ids = Directory(first), _ids(later)
    is_source = np.isin(np.arange(later.num_nodes), later.src)
    nodes = np.where(is_source, known.find(ids, 0), known.find(ids, 1))
    new = np.flatnonzero(nodes < 0)
    nodes[new] = first.num_nodes + np.arange(len(new))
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


def _end_to_end(first: pa.Array, later: pa.Array) -> pa.Array:
    kind = first.type if later.type in (first.type, pa.null()) else pa.large_string()
    return pa.concat_arrays([pc.cast(each, kind) for each in (first, later)])


def _edge_features(first: EventStream, later: EventStream) -> np.ndarray:
    """In the columns of `first`. A category that it never had sets none of them."""
    ours, theirs = first.origin.feature_names, later.origin.feature_names
    if not (ours and theirs):
        ours, theirs = (
            [str(column + 1) for column in range(each.edge_features.shape[1])] for each in (first, later)
        )
    features = np.zeros((len(later), len(ours)), np.float32)
    for column, name in enumerate(ours):
        category = name.partition(" is ")[0]
        if name in theirs:
            features[:, column] = later.edge_features[:, theirs.index(name)]
        elif category == name or not any(each.startswith(f"{category} is ") for each in theirs):
            raise InputError(
                f"{later.origin.name} lacks the edge feature {category}, which {first.origin.name} has."
            )
    return features
