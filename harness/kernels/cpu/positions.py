"""Where nodes stand in a batch, on a CPU: the same functions as in the reference."""

import numpy as np
import torch
from numba import njit
from numpy import ndarray
from torch import Tensor

from harness.kernels.cpu.lanes import inline, serial


def last_appearances(scratch: Tensor, nodes: Tensor, repeated: bool) -> Tensor:
    last = positions(scratch.numpy(), nodes.numpy(), nodes.numpy())
    return torch.from_numpy(last if repeated else np.flatnonzero(last == np.arange(len(last))))


def find(scratch: Tensor, nodes: Tensor, among: Tensor, unchecked: bool) -> Tensor | None:
    at = positions(scratch.numpy(), nodes.numpy(), among.numpy())
    return torch.from_numpy(at) if unchecked or (at >= 0).all() else None


@njit(cache=True, boundscheck=True)
def positions(scratch: ndarray, nodes: ndarray, among: ndarray) -> ndarray:
    """The last of each node in `among`, or -1."""
    for node in nodes:
        scratch[node] = -1
    for position, node in enumerate(among):
        scratch[node] = position
    return scratch[nodes]


@inline
def place_of(node: int, scratch: ndarray, listed: ndarray, count: int) -> tuple[int, int]:
    """Its place among the first `count` listed, which it joins if new; and their count. `scratch` may be stale."""
    place = scratch[node]
    if not (0 <= place < count and listed[place] == node):
        scratch[node], listed[count] = count, node
        return count, count + 1
    return place, count


@serial
def enlist(nodes: ndarray, scratch: ndarray, listed: ndarray, count: int) -> tuple[ndarray, int]:
    """`place_of` for each."""
    places = np.empty_like(nodes)
    for i, node in enumerate(nodes):
        if not 0 <= node < len(scratch):
            raise IndexError("The graph has no such node.")
        places[i], count = place_of(node, scratch, listed, count)
    return places, count


@serial
def ends_of(src: ndarray, dst: ndarray, events: ndarray, scratch: ndarray) -> tuple[ndarray, ...]:
    """The events' ends, src, dst, src, dst, ...; and the position at which each node last appears among them."""
    ends, last, count = np.empty(2 * len(events), np.int64), np.empty(2 * len(events), np.int64), 0
    for position in range(len(ends)):
        event = events[position >> 1]
        ends[position] = dst[event] if position & 1 else src[event]
        scratch[ends[position]] = position
    for position, node in enumerate(ends):
        last[count] = position
        count += scratch[node] == position
    return ends, last[:count]
