"""Ids and times as a user gives them, and the nodes and times of the stream that they stand for."""

import re
from collections.abc import Iterable
from contextlib import suppress
from fractions import Fraction
from typing import Any, cast

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from harness.data.read.description import TimeUnit
from harness.data.read.ids import plain_names
from harness.data.read.table import Column
from harness.data.read.times import ISO_DAY, SECONDS, read_times
from harness.data.stream import EventStream, Origin
from harness.errors import InputError

SIDES = ("source", "destination")


def node_ids(stream: EventStream) -> pa.Array:
    """Each node's id as the user gave it. A stream without ids goes by its node numbers."""
    return pa.array(np.arange(stream.num_nodes)) if stream.ids is None else stream.ids


def as_text(ids: Iterable[Any]) -> pa.Array:
    return pa.array([str(each.item() if hasattr(each, "item") else each) for each in ids], pa.large_string())


class Directory:
    """Nodes by their ids, which are compared as text. Only where there are two id spaces does the side matter."""

    def __init__(self, stream: EventStream) -> None:
        self.ids = node_ids(stream)
        self._bipartite = stream.origin.bipartite
        sides = (
            (np.unique(stream.src), stream.destinations) if self._bipartite else [np.arange(len(self.ids))]
        )
        found = (pd.Series(nodes, pd.Index(_names(self.ids.take(nodes)))) for nodes in sides)
        self._sides = [side[~side.index.duplicated()] for side in found]

    def names(self, side: int) -> pd.Index:
        return self._sides[side * self._bipartite].index

    def find(self, ids: pa.Array, side: int) -> np.ndarray:
        """-1 for an id that is unknown."""
        return (
            self._sides[side * self._bipartite]
            .reindex(pd.Index(_names(ids)), fill_value=-1)
            .to_numpy(copy=True)
        )

    def require_new(self, owner: str, ids: pa.Array, side: int) -> None:
        """Refuse unknown ids that look like known ones which were damaged. `owner` says where they come from."""
        new = pd.Index(ids.cast(pa.large_string()))
        _require_zeros(owner, self.names(side), new)
        _require_one_encoding(owner, self.names(side), new)

    def nodes(self, ids: Iterable[Any], side: int) -> np.ndarray:
        names = as_text(ids)
        if ((found := self.find(names, side)) < 0).any():
            raise InputError(
                f"The log has no {SIDES[side] if self._bipartite else 'node'} {names[int(found.argmin())].as_py()!r}. "
                "An id is known once it has an event; add later events to bring in new ones."
            )
        return found

    def ids_of(self, nodes: np.ndarray) -> pd.Series:
        return self.ids.take(nodes).to_pandas()

    def spelt(self, nodes: np.ndarray, given: pa.Array) -> pa.Array:
        """Return the nodes' ids, with the `given` text for a node of -1. They keep the log's type if all can."""
        text = pc.if_else(nodes < 0, given, self.ids.take(nodes.clip(min=0)).cast(given.type))
        with suppress(pa.ArrowException):
            if (typed := text.cast(self.ids.type)).cast(text.type).equals(text):
                return typed
        return text


def _require_zeros(name: str, known: pd.Index, new: pd.Index) -> None:
    """A spreadsheet, or `read_csv`, turns the id 007 into 7, which would pass for a new node."""
    known, new = (ids[ids.str.fullmatch(r"\d+")] for ids in (known, new))
    lost = new.str.lstrip("0").isin(known.str.lstrip("0"))
    if known.str.match(r"0\d").any() and known.str.len().nunique() == 1:
        lost |= new.str.len() < len(known[0])
    if lost.any():
        raise InputError(
            f"{name} has the id {new[lost][0]!r}, which the log writes with another number of leading zeros. "
            "They may have been lost: keep ids as text, as with `pd.read_csv(..., dtype=str)`."
        )


def _require_one_encoding(name: str, known: pd.Index, new: pd.Index) -> None:
    """A byte that is not UTF-8 is read as its escape, so Zoë as Windows saves it would pass for a new node."""
    escaped, accented = r"\\x[89a-f][\da-f]", r"[^\x00-\x7f]"
    for ours, theirs in ((accented, escaped), (escaped, accented)):
        if known.str.contains(ours).any() and len(odd := new[new.str.contains(theirs)]):
            raise InputError(
                f"{name} has the id {odd[0]}, in another encoding than the log's. Save it as the log was saved, "
                "or set `encoding`."
            )


def _names(ids: pa.Array) -> pa.Array:
    return plain_names(ids.cast(pa.large_string()))


def time_in(stream: EventStream, given: Any) -> float:
    """A time as the stream's file would have it, or an ISO date, counted from the first event."""
    origin = stream.origin
    column = Column("at", pa.array([str(given)], pa.large_string()), "Time", np.ones(1, int))
    unit = None if origin.dates or re.match(ISO_DAY, str(given)) else cast(TimeUnit, origin.unit or "s")
    read = read_times(column, unit, None, ".", origin.described.get("time_format"))
    return offset(
        origin, Origin(repr(given), start=read.start, unit=read.unit, dates=read.dates, zoned=read.zoned)
    )


def time_as_given(stream: EventStream, elapsed: float) -> Any:
    origin = stream.origin
    if origin.dates:
        ticks = round((seconds(origin) + Fraction(elapsed)) * 10**6)
        return pd.Timestamp(ticks, unit="us", tz=None if origin.zoned is False else "UTC")
    value = Fraction(origin.start) + Fraction(elapsed) / SECONDS[origin.unit or "s"]
    return int(value) if value.denominator == 1 else float(value)


def seconds(origin: Origin) -> Fraction:
    return Fraction(origin.start) * SECONDS[origin.unit or "s"]


def offset(first: Origin, later: Origin) -> float:
    """The time from the start of one log to the start of another, if their times are of one kind."""
    if first.dates != later.dates:
        raise InputError(
            f"The times of {first.name} are {('numbers', 'dates')[first.dates]}, unlike {later.name}."
        )
    if first.zoned is not None and first.zoned != later.zoned:
        raise InputError(
            f"The times of {first.name} have {'a' if first.zoned else 'no'} time zone, unlike {later.name}. "
            "Write later times as the log does."
        )
    return float(seconds(later) - seconds(first))
