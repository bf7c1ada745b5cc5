"""The fused loops of CPU attention: gather, time encoding, dot product, softmax and weighted sum.

The [roots, neighbours, input width] tensor never exists: each thread rebuilds one root's inputs in a
small buffer. Each gradient row belongs to one thread, so sums have a fixed order and runs repeat.

Probes and mixed rows are [rows, heads, span], where the span is the input width in whole vectors.
A last vector may reach past it, so both have a spare one at the end.
"""

from typing import NamedTuple

import numpy as np
from numba import njit, prange
from numpy import ndarray

from harness.kernels.cpu.lanes import (
    LANES,
    copy_row,
    cosine,
    inline,
    load,
    prefetch,
    splat,
    store,
    threaded,
    total,
)
from harness.kernels.reference.attention import LEAK

_CHUNK = 16
_OWNED = 4
"""How many adjacent gradient rows go to one thread: few, since the busiest nodes come first."""


class Sources(NamedTuple):
    """A `Neighbourhood` as arrays. Frequency and phase are in turns, padded to whole vectors."""

    nodes: ndarray
    node_at: ndarray
    edges: ndarray
    edge_at: ndarray
    ages: ndarray
    counts: ndarray
    frequency: ndarray
    phase: ndarray
    time_width: int


class Weights(NamedTuple):
    """[roots, heads, neighbours]: dropout factors, and from the forward pass softmax and LeakyReLU's slope."""

    keep: ndarray
    softmax: ndarray
    slope: ndarray


@inline
def _build_inputs(s: Sources, root: int, following: int, inputs: ndarray, span: int) -> None:
    """A row's last cosines spill over. What lands past the input width meets zero weights."""
    time_start = s.nodes.shape[1] + s.edges.shape[1]
    edge_width = s.edges.shape[1]
    for j in range(s.counts[root]):
        for i in range(0, edge_width, LANES):  # edge features are too many to be in any cache
            prefetch(s.edges, s.edge_at[following, j] * edge_width + i)
        copy_row(s.nodes, s.node_at[root, j], inputs, j * span)
        copy_row(s.edges, s.edge_at[root, j], inputs, j * span + s.nodes.shape[1])
        for i in range(0, s.time_width, LANES):
            store(inputs, j * span + time_start + i, cosine(s.frequency, s.phase, i, s.ages[root, j]))
        inputs[j * span + time_start + s.time_width] = 1


@inline
def _dot(rows: ndarray, start: int, inputs: ndarray, j: int, span: int) -> np.float32:
    products = splat(0)
    for i in range(0, span, LANES):
        products = products + load(rows, start + i) * load(inputs, j * span + i)
    return total(products)


@njit(cache=True)
def _owned(rows: ndarray, thread: int, threads: int) -> ndarray:
    return np.flatnonzero(rows // _OWNED % threads == thread)


@threaded
def mix(s: Sources, probes: ndarray, probe_at: ndarray, w: Weights, mixed: ndarray, threads: int) -> None:
    """Fill `mixed` with Σ a x, and `w` with what the backward pass needs."""
    roots, heads, span = mixed.shape
    keep, softmax, slope = w
    for thread in prange(threads):
        inputs = np.zeros(keep.shape[2] * span + LANES, np.float32)
        shares = np.empty(keep.shape[2], np.float32)
        # Roots come grouped by role, and negatives have fewer neighbours: deal them out in small chunks.
        for first in range(np.int64(thread) * _CHUNK, roots, threads * _CHUNK):
            for r in range(first, min(first + _CHUNK, roots)):
                count = s.counts[r]
                _build_inputs(s, r, min(r + 1, roots - 1), inputs, span)
                for h in range(heads):
                    top, scale = np.float32(-np.inf), np.float32(0)
                    for j in range(count):
                        shares[j] = _dot(probes, (probe_at[r] * heads + h) * span, inputs, j, span)
                    for j in range(count):
                        slope[r, h, j] = LEAK + (1 - LEAK) * (shares[j] > 0)
                        shares[j] *= slope[r, h, j]
                        top = max(top, shares[j])
                    for j in range(count):
                        shares[j] = np.exp(shares[j] - top)
                        scale += shares[j]
                    for j in range(count):
                        softmax[r, h, j] = shares[j] / scale
                        shares[j] = softmax[r, h, j] * keep[r, h, j]
                    for i in range(0, span, LANES):
                        lanes = splat(0)
                        for j in range(count):
                            lanes = lanes + shares[j] * load(inputs, j * span + i)
                        store(mixed, (r * heads + h) * span + i, lanes)


@threaded
def back_to_probes(
    s: Sources,
    probes: ndarray,
    probe_at: ndarray,
    w: Weights,
    d_mixed: ndarray,
    d_logits: ndarray,
    d_probes: ndarray,
    d_time: ndarray,
) -> None:
    """Fill `d_logits`; add to `d_probes`, and to d_time [threads, (frequency, phase), width or 0]."""
    (_, heads, span), threads = d_mixed.shape, len(d_time)
    keep, softmax, slope = w
    quarter_on = s.phase + 0.25  # -sin(x) = cos(x + a quarter turn)
    for thread in prange(threads):
        inputs = np.zeros(keep.shape[2] * span + LANES, np.float32)
        shares = np.empty(keep.shape[2], np.float32)
        d_cosines = np.empty(keep.shape[2] * LANES, np.float32)
        mine = _owned(probe_at, np.int64(thread), threads)
        for n in range(len(mine)):
            r = mine[n]
            probe, count = probe_at[r], s.counts[r]
            _build_inputs(s, r, mine[min(n + 1, len(mine) - 1)], inputs, span)
            for h in range(heads):
                mean = np.float32(0)
                for j in range(count):
                    shares[j] = keep[r, h, j] * _dot(d_mixed, (r * heads + h) * span, inputs, j, span)
                    mean += softmax[r, h, j] * shares[j]
                for j in range(count):
                    shares[j] = d_logits[r, h, j] = (shares[j] - mean) * softmax[r, h, j] * slope[r, h, j]
                for i in range(0, span, LANES):
                    lanes = load(d_probes, (probe * heads + h) * span + i)
                    for j in range(count):
                        lanes = lanes + shares[j] * load(inputs, j * span + i)
                    store(d_probes, (probe * heads + h) * span + i, lanes)
            for i in range(0, d_time.shape[2], LANES):
                column, sums = (
                    s.nodes.shape[1] + s.edges.shape[1] + i,
                    np.int64(thread) * 2 * d_time.shape[2] + i,
                )
                for h in range(heads):
                    through_mix = load(d_mixed, (r * heads + h) * span + column)
                    through_logit = load(probes, (probe * heads + h) * span + column)
                    for j in range(count):
                        d_input = (
                            softmax[r, h, j] * keep[r, h, j] * through_mix + d_logits[r, h, j] * through_logit
                        )
                        store(d_cosines, j * LANES, d_input + load(d_cosines, j * LANES) if h else d_input)
                d_frequency, d_phase = load(d_time, sums), load(d_time, sums + d_time.shape[2])
                for j in range(count):
                    d_angle = load(d_cosines, j * LANES) * cosine(s.frequency, quarter_on, i, s.ages[r, j])
                    d_frequency, d_phase = d_frequency + d_angle * s.ages[r, j], d_phase + d_angle
                store(d_time, sums, d_frequency)
                store(d_time, sums + d_time.shape[2], d_phase)


@threaded
def back_to_nodes(
    s: Sources,
    probes: ndarray,
    probe_at: ndarray,
    w: Weights,
    d_mixed: ndarray,
    d_logits: ndarray,
    d_nodes: ndarray,
    threads: int,
) -> None:
    """Add to d_nodes [rows, width in whole vectors] what each row received as somebody's neighbour."""
    (roots, heads, span), node_span = d_mixed.shape, d_nodes.shape[1]
    keep, softmax, _ = w
    for thread in prange(threads):
        mine = np.arange(len(d_nodes)) // _OWNED % threads == thread
        chosen = np.empty(keep.shape[2] + 1, np.int64)
        for r in range(roots):
            count = 0
            for j in range(s.counts[r]):  # without a branch, which no CPU could predict
                chosen[count] = j
                count += mine[s.node_at[r, j]]
            for h in range(heads):
                mixed, probe = (r * heads + h) * span, (probe_at[r] * heads + h) * span
                for n in range(count):
                    j = chosen[n]
                    share, d_logit, row = (
                        softmax[r, h, j] * keep[r, h, j],
                        d_logits[r, h, j],
                        s.node_at[r, j] * node_span,
                    )
                    for i in range(0, node_span, LANES):
                        d_input = share * load(d_mixed, mixed + i) + d_logit * load(probes, probe + i)
                        store(d_nodes, row + i, load(d_nodes, row + i) + d_input)
