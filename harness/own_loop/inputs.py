"""A user's arrays and tensors, as the events and the updates of memory that a strategy is shown."""

from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from harness.data.stream import EventStream
from harness.errors import InputError
from harness.models.parts.memory import MemoryWrite


def as_array(values: Any) -> np.ndarray:
    return values.detach().cpu().numpy() if isinstance(values, Tensor) else np.asarray(values)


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
        self._ids = pd.Index(stream.ids.to_pandas())

    def write(self, nodes: Any, before: Any, after: Any) -> MemoryWrite:
        """Return an update of memory on the CPU, with one row for each node of the stream that is among `nodes`."""
        ids = torch.from_numpy(self._ids.get_indexer(as_array(nodes).ravel()))
        before, after = torch.as_tensor(before), torch.as_tensor(after)
        if not MemoryWrite(ids, before, after).is_well_formed():
            raise InputError(
                f"memory_before and memory_after must be two tensors with a row for each of the {len(ids)} nodes; "
                f"their shapes are {tuple(before.shape)} and {tuple(after.shape)}. Copy memory_before before the "
                "memory is updated."
            )
        known = ids >= 0  # a negative, for example, may have no training event
        if len(ids) and not known.any():
            raise InputError("None of `nodes` has an event. Give the same node ids as in src and dst.")
        rows = (memory.detach().to("cpu", torch.float32)[known] for memory in (before, after))
        return MemoryWrite(ids[known], *rows).without_repeats()
