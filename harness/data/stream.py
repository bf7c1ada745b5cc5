"""The event stream: who met whom, and when, in time order."""

import hashlib
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from harness.data.ordering import by_first_appearance, time_order
from harness.data.rows import first_not_finite, gather_rows
from harness.errors import InputError

ARRAYS = ("src", "dst", "time", "edge_features", "node_features")


def frozen(array: np.ndarray) -> np.ndarray:
    """Return a view of the array that refuses writes."""
    view = array.view()
    view.flags.writeable = False
    return view


@dataclass(frozen=True)
class Origin:
    """Where a stream came from and how it was read. It is no part of the stream's digest."""

    name: str = "the stream"
    synthetic: bool = False
    bipartite: bool = False
    """Sources and destinations were numbered apart."""
    in_seconds: bool = False
    """False when nothing stated the unit of time."""
    columns: dict[str, str] = field(default_factory=dict)
    """What supplied each part of the stream, and what was ignored."""
    sha256: dict[str, str] = field(default_factory=dict)
    """The hash of each file read, by name."""
    own: bool = False
    """Whether it was read from a user's file or table."""
    notes: list[str] = field(default_factory=list)
    """What was assumed, and what was set aside."""
    placeholders: list[int] = field(default_factory=lambda: [0, 0])
    """The widths of the edge and the node feature file, where one held only zeros and was left out."""
    start: int | float = 0
    """The first event's time as it was given, in `unit` if that is known. Dates count from 1970."""
    unit: str | None = None
    dates: bool = False
    feature_names: list[str] = field(default_factory=list)
    """One for each edge feature, where they were read from a table. A category gives `'kind' is 'sale'`."""
    described: dict[str, Any] = field(default_factory=dict)
    """The keys of its description, with the form of dates that was found."""
    header: list[str] = field(default_factory=list)
    zoned: bool | None = None
    """Whether its dates had a time zone; None for numbers, and where that is not known."""
    decimals: dict[str, str] = field(default_factory=dict)
    """Its decimal mark, if that showed, by its separator."""
    tgb: str | None = None
    """The data folder, for a dataset that TGB's package loaded."""


@dataclass(frozen=True, eq=False)
class EventStream:
    """Events sorted by time; ties keep the order of their source.

    src, dst: int64 [events], ids from 0 in order of first appearance.
    time: float64 [events], counted from the first event.
    edge_features: float32 [events, width]; node_features: float32 [nodes, width]. A width may be 0.
    split: where training and validation end, if the file or its description says so.
    ids: each node's id as it was given; labels: each event's label, if there are any. Neither is in the digest.
    """

    src: np.ndarray
    dst: np.ndarray
    time: np.ndarray
    edge_features: np.ndarray
    node_features: np.ndarray
    split: tuple[int, int] | None = None
    origin: Origin = field(default_factory=Origin)
    ids: pa.Array | None = None
    labels: pa.Array | None = None

    @classmethod
    def from_events(
        cls,
        src: ArrayLike,
        dst: ArrayLike,
        time: ArrayLike,
        edge_features: ArrayLike | None = None,
        node_features: ArrayLike | None = None,
    ) -> Self:
        """Sort raw events and renumber their ids. `node_features` has one row per raw id."""
        src, dst, time = np.asarray(src), np.asarray(dst), np.asarray(time)
        edges = np.zeros((len(time), 0)) if edge_features is None else np.asarray(edge_features)
        if not len(src) == len(dst) == len(time) == len(edges) > 0:
            raise InputError("A stream needs at least one event, and columns of equal length.")
        if not np.isfinite(time).all():
            raise InputError("Times must be finite numbers.")
        order = time_order(time)
        ids, raw = by_first_appearance(np.stack([src, dst], axis=1).take(order, axis=0).ravel())
        nodes = (
            np.zeros((len(raw), 0), np.float32)
            if node_features is None
            else gather_rows(np.asarray(node_features), raw)
        )
        edges = gather_rows(edges, order)
        if first_not_finite(edges) is not None or first_not_finite(nodes) is not None:
            raise InputError("Features must be finite numbers.")
        return cls(
            src=ids[0::2].astype(np.int64),
            dst=ids[1::2].astype(np.int64),
            # Subtract before the cast, so that large integer times stay distinct.
            time=(time[order] - time[order[0]]).astype(np.float64),
            edge_features=edges,
            node_features=nodes,
            origin=Origin(
                start=time[order[0]].astype(np.float64 if time.dtype.kind == "f" else np.int64).item()
            ),
            ids=pa.array(raw),
        )

    def __len__(self) -> int:
        return len(self.time)

    @property
    def num_nodes(self) -> int:
        return len(self.node_features)

    @cached_property
    def destinations(self) -> np.ndarray:
        """The distinct ones, sorted."""
        distinct = np.unique(self.dst)
        distinct.flags.writeable = self.dst.flags.writeable
        return distinct

    def select(self, events: slice | np.ndarray) -> Self:
        """Some of the events, under the same ids and times. A split of the whole no longer applies."""
        features = self.edge_features
        return replace(
            self,
            src=np.ascontiguousarray(self.src[events]),
            dst=np.ascontiguousarray(self.dst[events]),
            time=np.ascontiguousarray(self.time[events]),
            edge_features=np.ascontiguousarray(features[events])
            if isinstance(events, slice)
            else gather_rows(features, np.arange(len(self))[events]),
            split=None,
            labels=None if self.labels is None else self.labels.take(np.arange(len(self))[events]),
        )

    def read_only(self) -> Self:
        """The same events behind arrays that refuse writes."""
        views: dict[str, Any] = {name: frozen(array) for name, array in self.arrays().items()}
        return replace(self, **views)

    def with_placeholders(self) -> Self:
        """With the zeros that were left out put back."""
        edges, nodes = (
            np.pad(matrix, ((0, 0), (0, width))) if width else matrix
            for matrix, width in zip(
                (self.edge_features, self.node_features), self.origin.placeholders, strict=True
            )
        )
        return replace(self, edge_features=edges, node_features=nodes)

    @property
    def reading(self) -> str | None:
        """One line on how a user's own data was read."""
        origin = self.origin
        columns = "; ".join(f"{part}: {source}" for part, source in origin.columns.items())
        nodes = f"{self.num_nodes:,} nodes in {'two id spaces' if origin.bipartite else 'one id space'}"
        span = f"{self.time[-1]:,.12g}" + (" s" if origin.in_seconds else " (unit not stated)")
        line = " ".join(
            [f"{len(self):,} events among {nodes}, over {span}. Read as {columns}.", *origin.notes]
        )
        return " ".join(line.split()) if origin.own else None

    def with_random_edge_features(self, width: int) -> Self:
        """Replace the edge features with standard normal ones, the same in every run."""
        features = np.random.default_rng(0).standard_normal((len(self), width), dtype=np.float32)
        return replace(self, edge_features=features)

    @cached_property
    def digest(self) -> str:
        """SHA-256 of the content, whatever file it came from."""
        digest = hashlib.sha256()
        for array in self.arrays().values():
            digest.update(str(array.shape).encode())
            digest.update(np.ascontiguousarray(array).ravel().data)
        if self.split:
            digest.update(np.array(self.split, dtype=np.int64).data)
        return digest.hexdigest()

    def arrays(self) -> dict[str, np.ndarray]:
        return {name: getattr(self, name) for name in ARRAYS}
