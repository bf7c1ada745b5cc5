"""Which row each neighbour reads: the latest of its node from a strictly earlier time."""

from typing import NamedTuple

import numpy as np
from numba import njit


class Reads(NamedTuple):
    """How a batch's reads resolve against the rows that the batch itself writes."""

    at: np.ndarray
    """[readers, neighbours]: a writer's index, or the number of writers plus an index into `needed`."""
    needed: np.ndarray
    """The distinct nodes that are read before they are written."""
    needed_at: np.ndarray
    """The time at which to recompute each: its earliest reader's."""


@njit(cache=True)
def resolve(
    order: np.ndarray,
    nodes: np.ndarray,
    times: np.ndarray,
    neighbours: np.ndarray,
    counts: np.ndarray,
    latest: np.ndarray,
    causal: bool,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the fields of `Reads`. Writer i reads its `counts[i]` neighbours, if it has a count, then writes its node.

    Unless `causal`, all writes come first and misses take the batch's last time, as published.
    `order` sorts the writers by time. `latest` is scratch, -1 for every node.
    """
    at = np.zeros(neighbours.shape, np.int64)
    needed = np.empty(neighbours.size, np.int64)
    needed_at = np.empty(neighbours.size, np.float64)
    needs = written = 0
    for reader in order[order < len(counts)]:
        while written < len(order) and (times[order[written]] < times[reader] or not causal):
            latest[nodes[order[written]]] = order[written]
            written += 1
        for slot in range(counts[reader]):
            node = neighbours[reader, slot]
            if latest[node] < 0:
                latest[node] = len(nodes) + needs
                needed[needs], needed_at[needs] = node, times[reader if causal else order[-1]]
                needs += 1
            at[reader, slot] = latest[node]
    latest[nodes] = -1
    latest[needed[:needs]] = -1
    return at, needed[:needs], needed_at[:needs]


@njit(cache=True)
def newest(nodes: np.ndarray, times: np.ndarray, latest: np.ndarray) -> np.ndarray:
    """The index of each distinct node's latest row; among tied rows, the last."""
    for row, node in enumerate(nodes):
        if latest[node] < 0 or times[row] >= times[latest[node]]:
            latest[node] = row
    rows = np.flatnonzero(latest[nodes] == np.arange(len(nodes)))
    latest[nodes] = -1
    return rows
