"""Shares roots out among threads by their queries, so that each row of a query's gradient has one owner."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from harness.kernels.cpu.lanes import serial

_PRODUCTS = 10
"""What the products of a root or a query cost, in neighbours."""


class Shares(NamedTuple):
    """`order` lists the roots by query. Thread t has roots[t] to roots[t + 1] of those, and likewise `queries`."""

    order: ndarray
    query_at: ndarray
    roots: ndarray
    queries: ndarray


@serial
def share_out(query_at: ndarray, counts: ndarray, queries: int, threads: int) -> Shares:
    """`counts` are the roots' neighbours, or empty."""
    starts, costs = np.zeros(queries + 1, np.int64), np.zeros(queries + 1, np.int64)
    for root in range(len(query_at)):
        starts[query_at[root] + 1] += 1
        costs[query_at[root] + 1] += _PRODUCTS + (counts[root] if len(counts) else 0)
    for query in range(queries):
        starts[query + 1] += starts[query]
        costs[query + 1] += costs[query] + _PRODUCTS
    roots, bounds, order = (
        np.zeros(threads + 1, np.int64),
        np.zeros(threads + 1, np.int64),
        np.empty_like(query_at),
    )
    for thread in range(1, threads + 1):
        query = bounds[thread - 1]
        while costs[query] * threads < costs[-1] * thread:
            query += 1
        roots[thread], bounds[thread] = starts[query], query
    for root in range(len(query_at)):
        order[starts[query_at[root]]] = root
        starts[query_at[root]] += 1
    return Shares(order, query_at, roots, bounds)
