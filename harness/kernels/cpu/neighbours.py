"""Neighbour search on a CPU: one binary search per root, in numba."""

import numpy as np
import torch
from numba import njit, prange

from harness.kernels.draws import draw
from harness.kernels.reference.neighbours import NeighbourIndex, Neighbours, Queries, Sampling


def find_neighbours(index: NeighbourIndex, roots: Queries, sampling: Sampling) -> Neighbours:
    arrays = (t.numpy() for t in (index.offsets, index.partners, index.events, index.times, *roots))
    return Neighbours(*map(torch.from_numpy, search(*arrays, *as_numbers(sampling))))


def as_numbers(sampling: Sampling) -> tuple[int, int, float]:
    """Return the size, the key and the window as `search` takes them. A key of -1 takes the most recent events."""
    return sampling.size, -1 if sampling.key is None else int(sampling.key), float(sampling.window)


@njit(cache=True)
def _first_from(times: np.ndarray, low: int, high: int, time: float) -> int:
    while low < high:
        middle = (low + high) >> 1
        if times[middle] < time:
            low = middle + 1
        else:
            high = middle
    return low


@njit(cache=True, parallel=True)
def search(
    offsets: np.ndarray,
    partners: np.ndarray,
    events: np.ndarray,
    times: np.ndarray,
    roots: np.ndarray,
    root_times: np.ndarray,
    size: int,
    key: int,
    window: float,
) -> tuple[np.ndarray, ...]:
    found_nodes = np.empty((len(roots), size), np.int64)
    found_events = np.empty((len(roots), size), np.int64)
    found_times = np.empty((len(roots), size), np.float64)
    counts = np.empty(len(roots), np.int64)
    time_bits = root_times.view(np.int64)
    for r in prange(len(roots)):
        node, time = roots[r], root_times[r]
        low = offsets[node]
        high = _first_from(times, low, offsets[node + 1], time)
        if window < np.inf:
            low = _first_from(times, low, high, time - window)
        count = min(high - low, size)
        counts[r] = count
        drawing = key >= 0 and high - low > size
        root_key = draw(draw(key, node), time_bits[r]) if drawing else 0
        for slot in range(count):
            entry = low + draw(root_key, slot) % (high - low) if drawing else high - count + slot
            found_nodes[r, slot] = partners[entry]
            found_events[r, slot] = events[entry]
            found_times[r, slot] = times[entry]
        for slot in range(count, size):
            found_nodes[r, slot] = node
            found_events[r, slot] = 0
            found_times[r, slot] = time
    return found_nodes, found_events, found_times, counts
