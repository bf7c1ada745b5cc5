"""Zebra's lists: for each node after each of its events, the past events of highest temporal PageRank."""

import numpy as np
from numba import njit


@njit(cache=True)
def top_lists(
    ends: np.ndarray, nodes: int, size: int, alpha: float, beta: float
) -> tuple[np.ndarray, np.ndarray]:
    """Entries and weights, [ends, size], heaviest first. An unused slot has weight 0.

    `ends` is src, dst, src, dst, ... Row p is the list of node ends[p] just after event p // 2, and an entry p
    stands for that node at that event. Lists depend on no weight and no batch, so one pass makes them all.
    """
    entries, weights = np.zeros((len(ends), size), np.int32), np.zeros((len(ends), size), np.float32)
    latest, mass, sums = np.full(nodes, -1), np.zeros(nodes), np.zeros(len(ends))
    for first in range(0, len(ends), 2):
        for end in (first, first + 1):
            own, other, m = latest[ends[end]], latest[ends[end ^ 1]], mass[ends[end]]
            for row, factor in ((own, m / (m + 1)), (other, (1 - alpha) / (m + 1))):
                for slot in range(size if row >= 0 else 0):
                    sums[entries[row, slot]] += factor * weights[row, slot]
            _offer(end ^ 1, (1 - alpha) * (alpha or 1.0) / (m + 1), entries[end], weights[end])
            for row in (own, other):
                for slot in range(size if row >= 0 else 0):
                    entry = entries[row, slot]
                    _offer(entry, sums[entry], entries[end], weights[end])
                    sums[entry] = 0
        distinct_ends = 1 if ends[first] == ends[first + 1] else 2
        for end in range(first, first + distinct_ends):
            latest[ends[end]], mass[ends[end]] = end, beta * (mass[ends[end]] + 1)
    return entries, weights


@njit(cache=True, inline="always")
def _offer(entry: int, exact: float, entries: np.ndarray, weights: np.ndarray) -> None:
    """Insert it in order if it earns a place. Of equal weights, the later entry comes first."""
    weight, place = np.float32(exact), len(weights)
    while weight and place and (weight, entry) > (weights[place - 1], entries[place - 1]):
        place -= 1
        if place + 1 < len(weights):
            entries[place + 1], weights[place + 1] = entries[place], weights[place]
    if place < len(weights):
        entries[place], weights[place] = entry, weight
