"""Distinct values without a sort, in a hash table sized by the batch and not by the graph."""

import numpy as np
from numba import njit


@njit(cache=True)
def distinct_pairs(left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each distinct (left, right) pair of int64 first appears, and every pair's rank among those."""
    bits = 4
    while 1 << bits < 2 * len(left):
        bits += 1
    table = np.full(1 << bits, -1, np.int32)
    firsts = np.empty(len(left), np.int64)
    ranks = np.empty(len(left), np.int64)
    spread = np.uint64(0x9E3779B97F4A7C15)
    count = 0
    for i in range(len(left)):
        mixed = np.uint64(right[i]) * spread
        mixed = (mixed ^ (mixed >> np.uint64(32)) ^ np.uint64(left[i])) * spread
        cell = np.int64(mixed >> np.uint64(64 - bits))
        while table[cell] >= 0 and (
            left[firsts[table[cell]]] != left[i] or right[firsts[table[cell]]] != right[i]
        ):
            cell = (cell + 1) & (len(table) - 1)
        if table[cell] < 0:
            table[cell] = count
            firsts[count] = i
            count += 1
        ranks[i] = table[cell]
    return firsts[:count], ranks
