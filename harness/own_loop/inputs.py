"""A user's arrays and tensors, as the events and the updates of memory that a strategy is shown."""

from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from harness.data.stream import EventStream
from harness.errors import InputError
from harness.models.parts.memory import MemoryWrite
from harness.strategy.answers import as_array


def stream_of(src: Any, dst: Any, time: Any) -> EventStream:
    """Return the events in the given order. `src` may instead be PyG's `TemporalData`, or an `EventStream`."""
    if dst is None and time is None:
        src, dst, time = _columns_of(src)
    elif dst is None or time is None:
        raise InputError("Give src, dst and time, or one TemporalData.")
    src, dst, time = as_array(src), as_array(dst), as_array(time)
    if not (src.ndim == 1 and src.shape == dst.shape == time.shape):
        raise InputError(
            f"src, dst and time must each have one value for each event, but their shapes are {src.shape}, "
            f"{dst.shape} and {time.shape}."
        )
    if time.dtype.kind == "M":
        time = (time - time[:1]) / np.timedelta64(1, "s")
    if time.dtype.kind not in "iuf":
        raise InputError(f"Times must be numbers or dates, and not {time.dtype}.")
    if len(early := np.flatnonzero(time[1:] < time[:-1])):
        raise InputError(
            f"Event {early[0] + 1} is earlier than event {early[0]}. Sort the events by time, since a batch is a "
            "range of positions."
        )
    return EventStream.from_events(src, dst, time)


def _columns_of(data: Any) -> tuple[Any, Any, Any]:
    if isinstance(data, EventStream):
        return data.src, data.dst, data.time
    if not all(hasattr(data, name) for name in ("src", "dst", "t")):
        raise InputError(f"Give src, dst and time, or one TemporalData, and not one {type(data).__name__}.")
    return data.src, data.dst, data.t


class MemoryUpdates:
    """Translates the user's node ids to those of the stream, which numbers nodes by their first appearance."""

    def __init__(self, stream: EventStream) -> None:
        assert stream.ids is not None
        self._stream, self._ids = stream, pd.Index(stream.ids.to_pandas())
        self._has_writes = self._has_changes = False

    def write(self, batch: range, nodes: Any, before: Any, after: Any) -> MemoryWrite:
        """Return the batch's update of memory on the CPU, with one row for each of the batch's nodes."""
        ids = torch.from_numpy(self._ids.get_indexer(as_array(nodes).ravel()))
        given = MemoryWrite(ids, _as_rows(before, "memory_before"), _as_rows(after, "memory_after"))
        if not given.is_well_formed():
            raise InputError(
                f"memory_before and memory_after must be two tensors with a row for each of the {len(ids)} nodes; "
                f"their shapes are {tuple(given.before.shape)} and {tuple(given.after.shape)}. Copy memory_before "
                "before the memory is updated."
            )
        ends = np.stack(
            [self._stream.src[batch.start : batch.stop], self._stream.dst[batch.start : batch.stop]]
        )
        if not np.isin(ends, ids).all(axis=1).any():
            raise InputError(
                "`nodes` lacks some of the batch's sources and some of its destinations. Give the same node ids as "
                "in src and dst."
            )
        # Negatives and neighbours were not updated, and would pass for nodes whose memory has settled.
        is_end = torch.from_numpy(np.isin(ids, ends))
        rows = (memory.to("cpu", torch.float32)[is_end] for memory in (given.before, given.after))
        write = MemoryWrite(ids[is_end], *rows).without_repeats()
        self._has_writes = True
        self._has_changes = self._has_changes or not write.before.equal(write.after)
        return write

    def require_changes(self) -> None:
        """Refuse feedback in which memory has never changed. Call this method at the end of an epoch."""
        if self._has_writes and not self._has_changes:
            raise InputError(
                "memory_before has equalled memory_after in every batch, so every node looked stable. Copy "
                "memory_before before the memory is updated."
            )


def _as_rows(memory: Any, name: str) -> Tensor:
    if not isinstance(memory, Tensor | np.ndarray):
        raise InputError(
            f"{name} must be a tensor or an array [nodes, width], and not a {type(memory).__name__}."
        )
    return torch.as_tensor(memory).detach()
