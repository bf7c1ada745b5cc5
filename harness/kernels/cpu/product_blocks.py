"""A matrix product on one thread, by addresses, in blocks that stay in cache.

A right operand with aligned rows is read where it lies, and any other is copied block by block.
"""

import numpy as np
from numpy import ndarray

from harness.kernels.cpu.lanes import LANES, clear, copy_floats, inline, inner, whole
from harness.kernels.cpu.product_tile import COLUMNS, ROWS, VECTOR, tile, transpose

_LINE = 4 * LANES
Layout = tuple[int, int, int]
"""A matrix's address, and its strides down and across, in bytes."""


@inline
def share(count: int, thread: int, threads: int) -> tuple[int, int]:
    return count * thread // threads, count * (thread + 1) // threads


@inner
def aligned(rows: int, columns: int) -> ndarray:
    """An empty matrix whose rows start on cache lines, with a spare vector behind. It is whole vectors wide."""
    room = np.empty(rows * whole(columns) + 2 * LANES, np.float32)
    start = -np.int64(room.ctypes.data) % _LINE // 4
    return room[start : start + rows * whole(columns)].reshape(rows, whole(columns))


@inner
def align(matrix: Layout, shape: tuple[int, int], out: tuple[int, int]) -> None:
    """Copy it to (address, row stride), in whole vectors. Its rows or its columns must be contiguous."""
    (address, down, across), (rows, columns) = matrix, shape
    if across == 4 or columns <= 1:
        for r in range(rows):
            copy_floats(address + r * down, columns, out[0] + r * out[1])
        return
    for c in range(0, columns, LANES):
        for r in range(0, rows, LANES):
            sizes = (min(LANES, columns - c), min(LANES, rows - r))
            transpose((address + 4 * r + c * across, across), sizes, (out[0] + r * out[1] + 4 * c, out[1]))


@inner
def multiply(left: Layout, right: Layout, plus: tuple[int, int], out: Layout, sizes: Layout) -> None:
    """`plus` is (address, row stride), where an address of 0 adds nothing."""
    rows, depth, columns = sizes
    blocks = max(1, -(-depth // (256 if left[2] == 4 else 64)))
    in_place = right[2] == 4 and (right[0] | right[1]) % _LINE == 0
    room = aligned(1 if in_place else depth // blocks + 2, columns)
    zeros, stride = np.int64(room.ctypes.data), 4 * whole(columns)
    clear(room[0])
    start = plus if plus[0] else (zeros, 0)
    for block in range(blocks if rows and columns else 0):
        first, last = share(depth, block, blocks)
        part = (right[0] + first * right[1], right[1], right[2])
        following = (right[0] + last * right[1], right[1])
        if not in_place:
            align(part, (last - first, columns), (zeros + stride, stride))
            part = (zeros + stride, stride, 4)
        _block(
            (left[0] + first * left[2], left[1], left[2]),
            part,
            start,
            out,
            (rows, last - first, columns),
            following,
        )
        start = (out[0], out[1])
    clear(room[0])  # a use, which keeps it alive until here


@inline
def _block(
    left: Layout, right: Layout, plus: tuple[int, int], out: Layout, sizes: Layout, following: tuple[int, int]
) -> None:
    """Meanwhile it prefetches the next rows; or for a weight's gradient, the next block of both operands."""
    (rows, depth, columns), (a, down, across) = sizes, left
    panels = max(1, -(-columns // COLUMNS))
    if across == 4:
        steps, lengths = max(1, panels * depth), (ROWS * down, ROWS * out[1])
    else:
        steps, lengths = panels * -(-rows // ROWS), (across, following[1])
    stride, other = min(_LINE, -(-lengths[0] // steps)), min(_LINE, -(-lengths[1] // steps))
    soon, also = a + depth * across, following[0]
    for row in range(0, rows, ROWS):
        if across == 4:
            soon, also = a + (row + 2 * ROWS) * down, out[0] + (row + 2 * ROWS) * out[1]
        column = 0
        while column < columns:
            width = _panel_width(columns - column)
            tile(
                (a + row * down, down, across),
                (right[0] + 4 * column, right[1]),
                (plus[0] + row * plus[1] + 4 * column, plus[1]),
                (out[0] + row * out[1] + 4 * column, out[1]),
                (min(ROWS, rows - row), depth, width),
                (soon, stride),
                (also, other),
            )
            soon, also, column = soon + depth * stride, also + depth * other, column + width


@inline
def _panel_width(remaining: int) -> int:
    """A narrow last panel would have too few sums to hide the latency of each."""
    if remaining <= COLUMNS:
        return remaining
    return COLUMNS if remaining > 2 * COLUMNS - VECTOR else COLUMNS - VECTOR
