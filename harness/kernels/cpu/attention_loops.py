"""CPU attention over all roots, with each thread's matrix products between its loops, while the rows are in cache.

Roots go in the order of their queries, and a query belongs to one thread. So a node's roots find their
neighbours in cache, and every sum has a fixed order, which makes runs repeat.
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from harness.kernels.cpu.attention_root import Sources, bench_for, look_ahead, mix, unmix
from harness.kernels.cpu.lanes import LANES, add_row, clear, copy_row, inner, load, serial, store_part
from harness.kernels.cpu.product_blocks import aligned, share
from harness.kernels.cpu.products import align, multiply, multiplying
from harness.kernels.cpu.shares import Shares
from harness.kernels.cpu.threads import each_thread

_CHUNK = 60


class Heads(NamedTuple):
    """What a pass keeps for its backward."""

    query: ndarray  # [queries, heads, head width]
    matrices: ndarray  # [(key, value), heads, head width, span]; the bias follows the weights, and then zeros
    probes: ndarray  # [queries + 1, heads, span]: the last row is for vectors that overrun
    products: ndarray  # [roots, heads, neighbours]


class Sums(NamedTuple):
    """Each thread's part of the gradients that threads share."""

    matrices: ndarray
    time: ndarray  # [threads, (frequency, phase, a gap that keeps threads off each other's cache lines), span or 0]
    nodes: ndarray  # [threads, rows that it may meet, width in whole vectors or 0]
    node_rows: ndarray  # [threads, nodes]: each node's row there, or -1


@serial
def join(weight: ndarray, bias: ndarray, matrix: ndarray) -> None:
    """Fill one of `Heads.matrices`."""
    rows = matrix.reshape(len(weight), matrix.shape[2])
    for r in range(len(weight)):
        rows[r, -LANES:] = 0
        copy_row(weight, r, rows, r * rows.shape[1])
        rows[r, weight.shape[1]] = bias[r]


@multiplying
def forward(s: Sources, shares: Shares, h: Heads, out: ndarray) -> None:
    """Fill `out` [roots in their order, heads, head width]."""
    each_thread(_forward, (s, shares, h, out), len(shares.roots) - 1)


@inner
def _forward(s: Sources, shares: Shares, h: Heads, out: ndarray, thread: int, _: int) -> None:
    (_, heads, narrow, span), order = h.matrices.shape, shares.order
    own, end = slice(shares.queries[thread], shares.queries[thread + 1]), shares.roots[thread + 1]
    bench, mixed = bench_for(s, span), aligned(_CHUNK * heads, span).reshape(_CHUNK, heads, span)
    values, nothing = aligned(heads * span, narrow), out[:0, 0]
    for head in range(heads):
        multiply(h.query[own, head], h.matrices[0, head], nothing, h.probes[own, head])
        align(h.matrices[1, head].T, values[head * span :])
    for first in range(shares.roots[thread], end, _CHUNK):
        last = min(first + _CHUNK, end)
        for n in range(first, last):
            root, following = order[n], order[min(n + 1, end - 1)]
            look_ahead(s, following, order[min(n + 2, end - 1)])
            mix(s, root, following, h.probes, shares.query_at[root], h.products[n], bench, mixed, n - first)
        for head in range(heads):
            multiply(mixed[: last - first, head], values[head * span :], nothing, out[first:last, head])


@multiplying
def backward(
    s: Sources,
    shares: Shares,
    h: Heads,
    d_out: ndarray,
    d_probes: ndarray,
    sums: Sums,
    d_query: ndarray,
    d_weights: ndarray,
    d_biases: ndarray,
    d_nodes: ndarray,
) -> None:
    """Fill the last four, and `sums.time`. Weights and biases are the key's, and then the value's."""
    threads = len(shares.roots) - 1
    each_thread(_backward, (s, shares, h, d_out, d_probes, sums, d_query), threads)
    each_thread(_gather, (sums, d_weights, d_biases, d_nodes), threads)


@inner
def _backward(
    s: Sources,
    shares: Shares,
    h: Heads,
    d_out: ndarray,
    d_probes: ndarray,
    sums: Sums,
    d_query: ndarray,
    thread: int,
    _: int,
) -> None:
    (_, heads, _, span), order, nothing = h.matrices.shape, shares.order, d_out[:0, 0]
    own, end = slice(shares.queries[thread], shares.queries[thread + 1]), shares.roots[thread + 1]
    bench, rows = bench_for(s, span), aligned(_CHUNK * heads, span).reshape(_CHUNK, heads, span)
    d_matrices, d_time, d_nodes = sums.matrices[thread], sums.time[thread], sums.nodes[thread]
    node_rows, met, at = sums.node_rows[thread], 0, np.zeros(s.ages.shape[1], np.int64)
    clear(d_matrices[1])
    clear(d_time)
    clear(d_probes[own])
    node_rows[:] = -1
    for first in range(shares.roots[thread], end, _CHUNK):
        last = min(first + _CHUNK, end)
        for head in range(heads):
            multiply(d_out[first:last, head], h.matrices[1, head], nothing, rows[:, head])
        for n in range(first, last):
            root, following = order[n], order[min(n + 1, end - 1)]
            look_ahead(s, following, order[min(n + 2, end - 1)])
            for j in range(s.counts[root] if d_nodes.shape[1] else 0):
                node = s.node_at[root, j]
                if node_rows[node] < 0:
                    clear(d_nodes[met])
                    node_rows[node], met = met, met + 1
                at[j] = node_rows[node]
            probe, products = shares.query_at[root], h.products[n]
            unmix(
                s,
                root,
                following,
                h.probes,
                probe,
                products,
                bench,
                rows,
                n - first,
                d_probes,
                d_nodes,
                at,
                d_time,
            )
        for head in range(heads):
            multiply(d_out[first:last, head].T, rows[:, head], d_matrices[1, head], d_matrices[1, head])
    for head in range(heads):
        multiply(d_probes[own, head], h.matrices[0, head].T, nothing, d_query[own, head])
        multiply(h.query[own, head].T, d_probes[own, head], nothing, d_matrices[0, head])


@inner
def _gather(
    sums: Sums, d_weights: ndarray, d_biases: ndarray, d_nodes: ndarray, thread: int, threads: int
) -> None:
    width = d_weights.shape[1]
    matrices = sums.matrices.reshape(threads, len(d_weights), sums.matrices.shape[4])
    for r in range(*share(len(d_weights), thread, threads)):
        for other in range(1, threads):
            add_row(matrices[other, r], matrices[0, r])
        for i in range(0, width, LANES):
            store_part(d_weights, r * width + i, width - i, load(matrices, r * matrices.shape[2] + i))
        d_biases[r] = matrices[0, r, width]
    for node in range(*share(len(d_nodes), thread, threads)):
        clear(d_nodes[node])
        for other in range(threads):
            if sums.node_rows[other, node] >= 0:
                add_row(sums.nodes[other, sums.node_rows[other, node]], d_nodes[node])
