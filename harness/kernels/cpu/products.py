"""Matrix products of arrays, for the thin shapes of a step, at which a BLAS reaches about half of a CPU's peak.

Only the right operand is repacked. Each thread's share is set by the shapes, so that results repeat.
"""

from functools import cache
from typing import Any

import numpy as np
import torch
from numba import njit, prange, types
from numpy import ndarray

from harness.kernels.cpu import scratch
from harness.kernels.cpu.lanes import LANES, copy_floats
from harness.kernels.cpu.product_tile import COLUMNS, HALF, ROWS, tile

WIDEST = 1024 if torch.backends.cpu.get_cpu_capability() == "AVX512" else 0
"""Wider results go to torch, as a block of the right operand would leave the cache. So do all without AVX-512."""
_DEPTH = 128
_NOTHING = np.zeros(1024, np.float32)


def product(
    left: ndarray, right: ndarray, plus: ndarray | None = None, out: ndarray | None = None
) -> ndarray:
    """plus + left @ right. `plus` is one row or a matrix, and may be `out`; the rows of both are contiguous."""
    (rows, depth), columns = left.shape, right.shape[1]
    out = scratch.empty(rows, columns) if out is None else out
    if len(right) != depth or out.shape != (rows, columns):
        raise ValueError(f"{left.shape} times {right.shape} does not give {out.shape}")
    if not (rows and depth and columns):
        out[:] = 0 if plus is None else plus
    elif columns > WIDEST:
        a, b, c = map(torch.from_numpy, (left, right, out))
        torch.mm(a, b, out=c) if plus is None else torch.addmm(torch.from_numpy(plus), a, b, out=c)
    else:
        plus = _NOTHING if plus is None else plus
        _compiled()(left, right, plus if plus.ndim == 2 else plus[None], out, torch.get_num_threads())
    return out


@njit(cache=True)
def column_sums(rows: ndarray) -> ndarray:
    sums = np.zeros(rows.shape[1], np.float32)
    for r in range(len(rows)):
        for i in range(len(sums)):
            sums[i] += rows[r, i]
    return sums


@cache
def _compiled() -> Any:
    """One version serves every layout, and is compiled on first use."""
    matrix = types.float32[:, :]
    signature = types.void(matrix, matrix, matrix, matrix, types.int64)
    return njit(signature, parallel=True, cache=True, error_model="numpy")(_multiply)


def _multiply(left: ndarray, right: ndarray, plus: ndarray, out: ndarray, threads: int) -> None:
    """Threads share out the rows, or for a weight's gradient the long sum."""
    (rows, depth), columns = left.shape, right.shape[1]
    by_depth = depth > rows
    partial = np.empty(((threads - 1) * by_depth, rows, columns), np.float32)
    for thread in prange(threads):
        _share(left, right, plus, out, partial, np.int64(thread), threads)
    _gather(partial, out)


@njit(cache=True, error_model="numpy")
def _share(
    left: ndarray, right: ndarray, plus: ndarray, out: ndarray, partial: ndarray, thread: int, threads: int
) -> None:
    rows, depth = left.shape
    if len(partial) == 0:
        first, last = rows * thread // threads, rows * (thread + 1) // threads
        _serial(left[first:last], right, plus[first:last] if len(plus) > 1 else plus, out[first:last])
        return
    first, last = depth * thread // threads, depth * (thread + 1) // threads
    if thread:
        plus, out = np.zeros((1, out.shape[1]), np.float32), partial[thread - 1]
    _serial(left[:, first:last], right[first:last], plus, out)


@njit(cache=True)
def _gather(partial: ndarray, out: ndarray) -> None:
    for part in partial:
        for r in range(len(out)):
            for i in range(out.shape[1]):
                out[r, i] += part[r, i]


@njit(cache=True, error_model="numpy")
def _serial(left: ndarray, right: ndarray, plus: ndarray, out: ndarray) -> None:
    (rows, depth), columns = left.shape, right.shape[1]
    blocks = max(1, -(-depth // _DEPTH))
    room = np.empty(_DEPTH * (columns + HALF) + 2 * LANES, np.float32)
    panels = room[-np.int64(room.ctypes.data) % 64 // 4 :]
    a, c, (down, across) = np.int64(left.ctypes.data), np.int64(out.ctypes.data), left.strides
    start, stride = np.int64(plus.ctypes.data), plus.strides[0] * (len(plus) > 1)
    for block in range(blocks):
        first, last = depth * block // blocks, depth * (block + 1) // blocks
        _pack(right[first:last], panels)
        for row in range(0, rows, ROWS):
            column = 0
            while column < columns:
                width = _panel_width(columns - column)
                tile(
                    (a + row * down + first * across, down, across),
                    np.int64(panels.ctypes.data) + 4 * column * (last - first),
                    (start + row * stride + 4 * column, stride),
                    (c + row * out.strides[0] + 4 * column, out.strides[0]),
                    (min(ROWS, rows - row), last - first, width),
                )
                column += width
        start, stride = c, out.strides[0]


@njit(cache=True)
def _panel_width(remaining: int) -> int:
    """A narrow last panel would have too few sums to hide the latency of each."""
    if remaining <= COLUMNS:
        return remaining
    return COLUMNS if remaining > 2 * COLUMNS - LANES else COLUMNS - LANES


@njit(cache=True, error_model="numpy")
def _pack(right: ndarray, panels: ndarray) -> None:
    (depth, columns), column = right.shape, 0
    while column < columns:
        width = _panel_width(columns - column)
        padded = -(-width // HALF) * HALF
        for k in range(depth):
            start = column * depth + k * padded
            if right.strides[1] == 4:
                source = np.int64(right.ctypes.data) + k * right.strides[0] + 4 * column
                copy_floats(source, width, panels, start)
            else:
                for i in range(width):
                    panels[np.uint64(start + i)] = right[np.uint64(k), np.uint64(column + i)]
            for i in range(width, padded):
                panels[np.uint64(start + i)] = 0
        column += width
