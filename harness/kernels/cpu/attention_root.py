"""One root's attention on a CPU: gather, time encoding, dot products, softmax and weighted sum, each way.

The [roots, neighbours, input width] tensor never exists: a thread rebuilds one root's inputs in a small buffer.
Probes and mixed rows are [rows, heads, span], where the span is the input width in whole vectors.
Two heads and GROUP neighbours are taken at a time, so that their sums stay in registers. An odd last head is
paired with itself, under weights of zero.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from harness.kernels.cpu.cosines import cosines
from harness.kernels.cpu.lanes import (
    LANES,
    clear,
    copy_row,
    exp,
    first_only,
    inline,
    inner,
    load,
    load_part,
    prefetch,
    prefetch_row,
    splat,
    store,
    store_part,
    total,
    totals,
    where_positive,
    whole,
)
from harness.kernels.cpu.product_blocks import aligned
from harness.kernels.reference.attention import LEAK

GROUP = 5
_FAINTEST = -40.0
"""Logits further below the top count as this far. Fainter weights would breed denormals, which are slow."""


class Sources(NamedTuple):
    """A `Neighbourhood` as arrays, with its dropout factors. Frequency and phase are as `in_turns` gives them."""

    nodes: ndarray
    node_at: ndarray
    edges: ndarray
    edge_at: ndarray
    ages: ndarray
    counts: ndarray
    frequency: ndarray
    phase: ndarray
    time_width: int
    keep: ndarray
    """[roots, heads, neighbours], or of no roots for no dropout."""


class Bench(NamedTuple):
    """A thread's buffers. The first two have a row for each neighbour, and the others for each head and one more."""

    inputs: ndarray
    slopes: ndarray
    softmax: ndarray
    shares: ndarray
    d_logits: ndarray


@inner
def bench_for(s: Sources, span: int) -> Bench:
    (_, heads, size), rows = s.keep.shape, s.keep.shape[2] + GROUP
    inputs, by_head = aligned(rows, span), np.zeros((3, heads + 1, whole(size) + 2 * LANES), np.float32)
    clear(inputs)
    return Bench(inputs, aligned(rows, s.time_width), by_head[0], by_head[1], by_head[2])


@inline
def look_ahead(s: Sources, following: int, after_that: int) -> None:
    size, weights = s.ages.shape[1], s.keep.shape[1] * s.keep.shape[2]
    for j in (after_that * size, (after_that + 1) * size - 1):
        prefetch(s.node_at, j)
        prefetch(s.edge_at, j)
        prefetch(s.ages, j)
    prefetch(s.keep, following * weights)
    prefetch(s.keep, (following + 1) * weights - 1)


@inline
def _build_inputs(s: Sources, root: int, following: int, b: Bench, with_slopes: bool) -> None:
    """A last group is filled up with repeats. What lands past the input width meets zero weights."""
    inputs, slopes, count = b.inputs, b.slopes, s.counts[root]
    span, time_start = inputs.shape[1], s.nodes.shape[1] + s.edges.shape[1]
    for j in range(0, count, GROUP):
        a, last = s.ages[root], count - 1
        ages = a[j], a[min(j + 1, last)], a[min(j + 2, last)], a[min(j + 3, last)], a[min(j + 4, last)]
        for i in range(0, s.time_width, LANES):
            if with_slopes:
                values, found = cosines(s.frequency, s.phase, i, ages)
                _store_five(slopes, j, i, found)
            else:
                values = cosines(s.frequency, s.phase, i, ages)[0]
            _store_five(inputs, j, time_start + i, values)
    for j in range(count):
        if s.edges.shape[1]:
            prefetch_row(s.edges, s.edge_at[following, j])
        copy_row(s.nodes, s.node_at[root, j], inputs, j * span)
        copy_row(s.edges, s.edge_at[root, j], inputs, j * span + s.nodes.shape[1])
        inputs[j, time_start + s.time_width] = 1


@inline
def _store_five(rows: ndarray, j: int, i: int, values: tuple[Any, ...]) -> None:
    span = rows.shape[1]
    store_part(rows, j * span + i, span - i, values[0])
    store_part(rows, (j + 1) * span + i, span - i, values[1])
    store_part(rows, (j + 2) * span + i, span - i, values[2])
    store_part(rows, (j + 3) * span + i, span - i, values[3])
    store_part(rows, (j + 4) * span + i, span - i, values[4])


@inline
def _pair(rows: ndarray, row: int, head: int) -> tuple[int, int]:
    """Where a head and the next one start."""
    _, heads, span = rows.shape
    return (row * heads + head) * span, (row * heads + min(head + 1, heads - 1)) * span


@inline
def _dots(rows: ndarray, row: int, inputs: ndarray, count: int, out: ndarray) -> None:
    """Each head's dot product with each input, into `out`."""
    span = inputs.shape[1]
    for head in range(0, rows.shape[1], 2):
        first, second = _pair(rows, row, head)
        for j in range(0, count, GROUP):
            a0 = a1 = a2 = a3 = a4 = b0 = b1 = b2 = b3 = b4 = splat(0)
            for i in range(0, span, LANES):
                a, b = load(rows, first + i), load(rows, second + i)
                x0, x1, x2, x3, x4 = _five_rows(inputs, j * span + i, span)
                a0, a1, a2, a3, a4 = a0 + a * x0, a1 + a * x1, a2 + a * x2, a3 + a * x3, a4 + a * x4
                b0, b1, b2, b3, b4 = b0 + b * x0, b1 + b * x1, b2 + b * x2, b3 + b * x3, b4 + b * x4
            store(out, head * out.shape[1] + j, totals((a0, a1, a2, a3, a4)))
            if second != first:
                store(out, (head + 1) * out.shape[1] + j, totals((b0, b1, b2, b3, b4)))


@inline
def _five_rows(inputs: ndarray, at: int, span: int) -> tuple[Any, ...]:
    first_three = load(inputs, at), load(inputs, at + span), load(inputs, at + 2 * span)
    return (*first_three, load(inputs, at + 3 * span), load(inputs, at + 4 * span))


@inline
def _five_weights(weights: ndarray, head: int, j: int) -> tuple[Any, ...]:
    row = weights[head]
    return row[j], row[j + 1], row[j + 2], row[j + 3], row[j + 4]


@inline
def _weigh(weights: ndarray, inputs: ndarray, count: int, out: ndarray, row: int, adds: bool) -> None:
    """Each head's weighted sum of the inputs, written to a row of `out` or added to it."""
    span = inputs.shape[1]
    for head in range(0, out.shape[1], 2):
        first, second = _pair(out, row, head)
        for j in range(0, max(count, 1), GROUP):
            a0, a1, a2, a3, a4 = _five_weights(weights, head, j)
            b0, b1, b2, b3, b4 = _five_weights(weights, head + 1, j)
            for i in range(0, span, LANES):
                a, b = (load(out, first + i), load(out, second + i)) if adds or j else (splat(0), splat(0))
                x0, x1, x2, x3, x4 = _five_rows(inputs, j * span + i, span)
                store(out, second + i, b + b0 * x0 + b1 * x1 + b2 * x2 + b3 * x3 + b4 * x4)
                store(out, first + i, a + a0 * x0 + a1 * x1 + a2 * x2 + a3 * x3 + a4 * x4)


@inline
def _weights(s: Sources, root: int, products: ndarray, b: Bench) -> None:
    """Fill `softmax` from a root's products, and `shares` with the same after dropout. Zeros follow both."""
    count, (heads, size), stride = s.counts[root], products.shape, b.softmax.shape[1]
    for head in range(heads):
        top, summed = np.float32(-np.inf), splat(0)
        for j in range(count):
            top = max(top, products[head, j])
        top = max(top, np.float32(LEAK) * top)
        for j in range(0, count + GROUP, LANES):
            x = load_part(products, head * size + j, count - j)
            x = x * where_positive(x, 1, LEAK) - top
            weights = first_only(exp(where_positive(_FAINTEST - x, _FAINTEST, x)), count - j)
            store(b.softmax, head * stride + j, weights)
            summed = summed + weights
        scale = np.float32(1) / total(summed) if count else np.float32(0)
        for j in range(0, count + GROUP, LANES):
            weights = load(b.softmax, head * stride + j) * scale
            store(b.softmax, head * stride + j, weights)
            if len(s.keep):
                weights = weights * load_part(s.keep, (root * heads + head) * size + j, count - j)
            store(b.shares, head * stride + j, weights)


@inline
def mix(
    s: Sources,
    root: int,
    following: int,
    probes: ndarray,
    probe: int,
    products: ndarray,
    b: Bench,
    mixed: ndarray,
    row: int,
) -> None:
    """Fill a row of `mixed` with Σ a x, and `products` [heads, neighbours] for the backward pass."""
    count, (heads, size) = s.counts[root], products.shape
    _build_inputs(s, root, following, b, False)
    _dots(probes, probe, b.inputs, count, b.shares)
    for head in range(heads):
        for j in range(0, count, LANES):
            store_part(products, head * size + j, count - j, load(b.shares, head * b.shares.shape[1] + j))
    _weights(s, root, products, b)
    _weigh(b.shares, b.inputs, count, mixed, row, False)


@inline
def _d_input(b: Bench, head: int, j: int, through: tuple[Any, ...]) -> Any:
    mixed = b.shares[head, j] * through[0] + b.shares[head + 1, j] * through[1]
    return mixed + b.d_logits[head, j] * through[2] + b.d_logits[head + 1, j] * through[3]


@inline
def _through(d_mixed: ndarray, row: int, probes: ndarray, probe: int, head: int, i: int) -> tuple[Any, ...]:
    (a, b), (c, d) = _pair(d_mixed, row, head), _pair(probes, probe, head)
    return load(d_mixed, a + i), load(d_mixed, b + i), load(probes, c + i), load(probes, d + i)


@inline
def unmix(
    s: Sources,
    root: int,
    following: int,
    probes: ndarray,
    probe: int,
    products: ndarray,
    b: Bench,
    d_mixed: ndarray,
    row: int,
    d_probes: ndarray,
    d_nodes: ndarray,
    node_rows: ndarray,
    d_time: ndarray,
) -> None:
    """Add to the three gradients, of which the last two may have no width. `d_mixed`'s row leaves as the mixed one.

    `node_rows` are the neighbours' rows of `d_nodes`, and `d_time` is [(frequency, phase), width].
    """
    count, (heads, size), stride = s.counts[root], products.shape, b.shares.shape[1]
    _build_inputs(s, root, following, b, d_time.shape[1] > 0)
    _dots(d_mixed, row, b.inputs, count, b.d_logits)
    _weights(s, root, products, b)
    for head in range(heads):
        summed = splat(0)
        for j in range(0, count, LANES):
            summed = summed + load(b.shares, head * stride + j) * load(b.d_logits, head * stride + j)
        mean = total(summed)
        for j in range(0, count + GROUP, LANES):
            at, slope = (
                head * stride + j,
                where_positive(load_part(products, head * size + j, count - j), 1, LEAK),
            )
            store(
                b.d_logits,
                at,
                (load(b.shares, at) * load(b.d_logits, at) - load(b.softmax, at) * mean) * slope,
            )
    _weigh(b.d_logits, b.inputs, count, d_probes, probe, True)
    for head in range(0, heads, 2):
        for i in range(0, d_nodes.shape[1], LANES):
            through = _through(d_mixed, row, probes, probe, head, i)
            for j in range(count):
                at = node_rows[j] * d_nodes.shape[1] + i
                store(d_nodes, at, load(d_nodes, at) + _d_input(b, head, j, through))
        for i in range(0, d_time.shape[1], LANES):
            through = _through(d_mixed, row, probes, probe, head, s.nodes.shape[1] + s.edges.shape[1] + i)
            d_frequency, d_phase = load(d_time, i), load(d_time, d_time.shape[1] + i)
            for j in range(count):
                d_angle = _d_input(b, head, j, through) * load(b.slopes, j * b.slopes.shape[1] + i)
                d_frequency, d_phase = d_frequency + d_angle * s.ages[root, j], d_phase + d_angle
            store(d_time, i, d_frequency)
            store(d_time, d_time.shape[1] + i, d_phase)
    _weigh(b.shares, b.inputs, count, d_mixed, row, False)
