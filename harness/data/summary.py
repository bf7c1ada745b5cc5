"""Facts about a stream that bear on how it can be batched."""

from typing import Any

import numpy as np

from harness.data.split import chronological_split
from harness.data.stream import EventStream
from harness.errors import InputError

BATCH_SIZES = (200, 900, 3600, 14_400, 57_600)


def summarise(stream: EventStream) -> dict[str, Any]:
    """Plain values, ready for JSON. Shares are fractions."""
    events, origin = len(stream), stream.origin
    loops = stream.src == stream.dst
    # [events, 2]. A self-loop updates its node once, so its second end is blanked with -1.
    ends = np.stack([stream.src, np.where(loops, -1, stream.dst)], axis=1)
    degrees = np.sort(np.bincount(ends[ends >= 0], minlength=stream.num_nodes))[::-1]
    pairs = np.sort(stream.src * stream.num_nodes + stream.dst)
    return {
        "name": origin.name,
        "synthetic": origin.synthetic,
        "columns": origin.columns,
        "bipartite": origin.bipartite,
        "notes": origin.notes,
        "nodes": stream.num_nodes,
        "events": events,
        "edge_features": stream.edge_features.shape[1],
        "node_features": stream.node_features.shape[1],
        "duration": float(stream.time[-1] - stream.time[0]),
        "time_unit": "s" if origin.in_seconds else None,
        "ties": float((np.diff(stream.time) == 0).sum() / events),
        "repeats": float((np.diff(pairs) == 0).sum() / events),
        "self_loops": float(loops.mean()),
        "busiest_node_events": int(degrees[0]),
        "hub_share": float(degrees[: max(1, len(degrees) // 100)].sum() / degrees.sum()),
        **_split(stream),
        "batches": [_crowding(ends, size) for size in sorted({min(size, events) for size in BATCH_SIZES})],
        "digest": stream.digest,
        "sha256": origin.sha256,
    }


def _split(stream: EventStream) -> dict[str, Any]:
    try:
        train_end, val_end = chronological_split(stream)
    except InputError as error:
        return {"split": None, "split_problem": str(error)}
    sizes = {"train": train_end, "val": val_end - train_end, "test": len(stream) - val_end}
    return {"split": sizes, "split_problem": None}


def _crowding(ends: np.ndarray, size: int) -> dict[str, Any]:
    """How often nodes recur inside the stream's full batches of one size.

    Memory is written once a batch, so all but one of a node's updates in a batch are lost.
    """
    batches = len(ends) // size
    updates = kept = busiest = 0
    # A few batches at a time, to bound the memory.
    for group in np.array_split(ends[: batches * size].reshape(batches, -1), -(-batches * size // 10**6)):
        nodes = np.sort(group, axis=1)
        first = np.diff(nodes, axis=1, prepend=-1) != 0
        position = np.arange(nodes.shape[1])
        run = position + 1 - np.maximum.accumulate(first * position, axis=1)
        updates += int((nodes >= 0).sum())
        kept += int(first.sum())
        busiest += int((run * (nodes >= 0)).max(axis=1).sum())
    return {"size": size, "lost_updates": 1 - kept / updates, "busiest_node_events": busiest / batches}
