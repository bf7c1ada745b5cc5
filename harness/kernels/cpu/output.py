"""The end of an attention layer on a CPU: product, add, dropout, ReLU and LayerNorm in one pass each way."""

from typing import NamedTuple

from numpy import ndarray

from harness.kernels.cpu import norm, scratch
from harness.kernels.cpu.lanes import (
    LANES,
    add_row,
    clear,
    inner,
    load,
    load_part,
    prefetch_row,
    splat,
    store,
    where_positive,
    whole,
)
from harness.kernels.cpu.product_blocks import aligned
from harness.kernels.cpu.products import add_up, align, multiply, multiplying
from harness.kernels.cpu.shares import Shares
from harness.kernels.cpu.threads import each_thread

_CHUNK = 60


class Output(NamedTuple):
    """One pass over arrays, and what its backward needs. Only `keep` and the result are in the roots' own order."""

    aggregate: ndarray
    weight: ndarray
    """The columns of the last linear map that take the aggregate."""
    gain: ndarray
    keep: ndarray
    """[roots, width], or of no roots for no dropout."""
    active: ndarray
    """The rows before LayerNorm, in whole vectors."""
    epsilon: float


def forward(o: Output, shares: Shares, own: ndarray, bias: ndarray) -> ndarray:
    """`own` is the other half of the linear map, with a row for each query."""
    out = scratch.empty(*o.aggregate.shape)
    _forward(o, shares, own, bias, out)
    return out


def backward(o: Output, shares: Shares, d_out: ndarray) -> tuple[ndarray, ...]:
    """The gradients of the aggregate, `own`, the weight, the gain, the bias, and the linear map's bias."""
    threads, width = len(shares.roots) - 1, len(o.gain)
    d_aggregate, d_own = scratch.empty(*d_out.shape), scratch.empty(int(shares.queries[-1]), width)
    sums = scratch.empty(threads, width + 3, whole(width))
    _backward(o, shares, d_out, d_aggregate, d_own, sums)
    return d_aggregate, d_own, sums[0, 3:, :width], *sums[0, :3, :width].copy()


@multiplying
def _forward(o: Output, shares: Shares, own: ndarray, bias: ndarray, out: ndarray) -> None:
    each_thread(_forward_share, (o, shares, own, bias, out), len(shares.roots) - 1)


@inner
def _forward_share(
    o: Output, shares: Shares, own: ndarray, bias: ndarray, out: ndarray, thread: int, _: int
) -> None:
    width, span, end = len(bias), o.active.shape[1], shares.roots[thread + 1]
    weight, standard = aligned(width, width), aligned(1, width)[0]
    align(o.weight.T, weight)
    for first in range(shares.roots[thread], end, _CHUNK):
        last = min(first + _CHUNK, end)
        multiply(o.aggregate[first:last], weight, weight[:0], o.active[first:last])
        for n in range(first, last):
            root, soon = shares.order[n], shares.order[min(n + 3, end - 1)]
            prefetch_row(out, soon)
            prefetch_row(o.keep, soon)
            for i in range(0, width, LANES):
                value = load(o.active, n * span + i) + load_part(
                    own, shares.query_at[root] * width + i, width - i
                )
                if len(o.keep):
                    value = value * load_part(o.keep, root * width + i, width - i)
                store(o.active, n * span + i, where_positive(0 - value, 0, value))
            norm.standardise(o.active[n, :width], standard, o.epsilon)
            norm.affine(standard, o.gain, bias, out[root])


@multiplying
def _backward(
    o: Output, shares: Shares, d_out: ndarray, d_aggregate: ndarray, d_own: ndarray, sums: ndarray
) -> None:
    each_thread(_backward_share, (o, shares, d_out, d_aggregate, d_own, sums), len(sums))
    for thread in range(len(sums)):
        add_up(sums, thread)


@inner
def _backward_share(
    o: Output,
    shares: Shares,
    d_out: ndarray,
    d_aggregate: ndarray,
    d_own: ndarray,
    parts: ndarray,
    thread: int,
    _: int,
) -> None:
    width, span, end, sums = len(o.gain), o.active.shape[1], shares.roots[thread + 1], parts[thread]
    weight, d_rows, standard = aligned(width, width), aligned(_CHUNK, width), aligned(1, width)[0]
    align(o.weight, weight)
    clear(sums)
    clear(d_own[shares.queries[thread] : shares.queries[thread + 1]])
    for first in range(shares.roots[thread], end, _CHUNK):
        last = min(first + _CHUNK, end)
        for n in range(first, last):
            root, soon, d_row = shares.order[n], shares.order[min(n + 3, end - 1)], d_rows[n - first]
            prefetch_row(d_out, soon)
            prefetch_row(o.keep, soon)
            prefetch_row(o.active, n + 3)
            scale = norm.standardise(o.active[n, :width], standard, o.epsilon)
            norm.back(d_out[root], standard, scale, o.gain, sums, d_row)
            for i in range(0, width, LANES):
                kept = load_part(o.keep, root * width + i, width - i) if len(o.keep) else splat(1)
                d = load_part(d_row, i, width - i) * where_positive(load(o.active, n * span + i), kept, 0)
                store(d_row, i, d)
            add_row(d_row, sums[2])
            add_row(d_row, d_own[shares.query_at[root]])
        d_chunk = d_rows[: last - first, :width]
        multiply(d_chunk, weight, weight[:0], d_aggregate[first:last])
        multiply(d_chunk.T, o.aggregate[first:last], sums[3:], sums[3:, :width])
