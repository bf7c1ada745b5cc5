"""LayerNorm of a table's rows on a CPU, handed to each root under JODIE's factors, in one pass each way."""

from typing import NamedTuple

import numpy as np
import torch
from numpy import ndarray

from harness.kernels.cpu import norm, scratch
from harness.kernels.cpu.lanes import (
    LANES,
    clear,
    inner,
    load,
    load_part,
    prefetch_row,
    serial,
    store,
    store_part,
)
from harness.kernels.cpu.product_blocks import aligned
from harness.kernels.cpu.products import add_up
from harness.kernels.cpu.shares import Shares, share_out
from harness.kernels.cpu.threads import each_thread


class _Given(NamedTuple):
    table: ndarray
    elapsed: ndarray
    gain: ndarray
    bias: ndarray
    slope: ndarray
    offset: ndarray
    epsilon: float


class ScalePass:
    """norm(table)[at] · (1 + offset + slope · elapsed). `weights`: the gain, the bias, and any of the drift's."""

    def __init__(
        self, table: ndarray, at: ndarray, elapsed: ndarray | None, epsilon: float, *weights: ndarray
    ) -> None:
        drift = (weights[2][:, 0], weights[3]) if weights[2:] else np.zeros((2, table.shape[1]), np.float32)
        elapsed = np.zeros(len(at), np.float32) if elapsed is None else elapsed
        self._given, self._count = _Given._make((table, elapsed, *weights[:2], *drift, epsilon)), len(weights)
        self._shares = share_out(at, at[:0], len(table), torch.get_num_threads())

    def forward(self) -> ndarray:
        out = scratch.empty(len(self._given.elapsed), len(self._given.gain))
        _forward(self._given, self._shares, out)
        return out

    def backward(self, d_out: ndarray) -> tuple[ndarray, ...]:
        """The gradients of the table and the weights."""
        d_table = scratch.empty(*self._given.table.shape)
        # The fifth row keeps threads off each other's cache lines.
        sums = np.zeros((len(self._shares.roots) - 1, 5, d_out.shape[1]), np.float32)
        _backward(self._given, self._shares, d_out, d_table, sums)
        return d_table, *(sums[0, 0], sums[0, 1], sums[0, 2].reshape(-1, 1), sums[0, 3])[: self._count]


@serial
def _forward(g: _Given, shares: Shares, out: ndarray) -> None:
    each_thread(_forward_share, (g, shares, out), len(shares.roots) - 1)


@inner
def _forward_share(g: _Given, shares: Shares, out: ndarray, thread: int, _: int) -> None:
    width, end, held = len(g.gain), shares.roots[thread + 1], -1
    normed = aligned(1, width)[0, :width]
    for n in range(shares.roots[thread], end):
        root = shares.order[n]
        prefetch_row(out, shares.order[min(n + 3, end - 1)])
        if shares.query_at[root] != held:
            held = shares.query_at[root]
            norm.standardise(g.table[held], normed, g.epsilon)
            norm.affine(normed, g.gain, g.bias, normed)
        for i in range(0, width, LANES):
            factor = (
                1 + load_part(g.offset, i, width - i) + load_part(g.slope, i, width - i) * g.elapsed[root]
            )
            store_part(out, root * width + i, width - i, load(normed, i) * factor)


@serial
def _backward(g: _Given, shares: Shares, d_out: ndarray, d_table: ndarray, sums: ndarray) -> None:
    each_thread(_backward_share, (g, shares, d_out, d_table, sums), len(sums))
    for thread in range(len(sums)):
        add_up(sums, thread)


@inner
def _backward_share(
    g: _Given, shares: Shares, d_out: ndarray, d_table: ndarray, parts: ndarray, thread: int, _: int
) -> None:
    width, n, end, sums = len(g.gain), shares.roots[thread], shares.roots[thread + 1], parts[thread]
    rows = aligned(4, width)
    plain, timed, standard, normed = rows[0], rows[1], rows[2], rows[3, :width]
    for row in range(shares.queries[thread], shares.queries[thread + 1]):
        clear(rows[:2])
        while n < end and shares.query_at[shares.order[n]] == row:
            root, n = shares.order[n], n + 1
            prefetch_row(d_out, shares.order[min(n + 3, end - 1)])
            for i in range(0, width, LANES):
                d = load_part(d_out, root * width + i, width - i)
                store(plain, i, load(plain, i) + d)
                store(timed, i, load(timed, i) + d * g.elapsed[root])
        scale = norm.standardise(g.table[row], standard, g.epsilon)
        norm.affine(standard, g.gain, g.bias, normed)
        for i in range(0, width, LANES):
            left, d, d_timed, value = width - i, load(plain, i), load(timed, i), load(normed, i)
            store_part(sums[2], i, left, load_part(sums[2], i, left) + d_timed * value)
            store_part(sums[3], i, left, load_part(sums[3], i, left) + d * value)
            store(plain, i, d * (1 + load_part(g.offset, i, left)) + d_timed * load_part(g.slope, i, left))
        norm.back(plain, standard, scale, g.gain, sums, d_table[row])
