"""Matrix products of arrays, for the thin shapes of a step, at which a BLAS reaches about half of a CPU's peak.

Each thread's share is set by the shapes, so that results repeat.
"""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any

import numpy as np
import torch
from llvmlite import binding
from numba import cfunc, types
from numpy import ndarray

from harness.kernels.cpu import product_blocks as blocks
from harness.kernels.cpu import scratch
from harness.kernels.cpu.lanes import add_row, inline, inner, serial
from harness.kernels.cpu.product_blocks import share
from harness.kernels.cpu.threads import each_thread

WIDEST = 1024
"""Wider results go to torch, as a block of the right operand would leave the cache."""
_NOTHING = np.zeros((0, 0), np.float32)
_multiply = types.ExternalFunction("cascade_bench_multiply", types.int64(*[types.int64] * 13))
_align = types.ExternalFunction("cascade_bench_align", types.int64(*[types.int64] * 7))


def product(
    left: ndarray, right: ndarray, plus: ndarray | None = None, out: ndarray | None = None
) -> ndarray:
    """plus + left @ right. `plus` is one row or a matrix, and may be `out`; the rows of both are contiguous."""
    (rows, depth), columns = left.shape, right.shape[1]
    out = scratch.empty(rows, columns) if out is None else out
    if len(right) != depth or out.shape != (rows, columns):
        raise ValueError(f"{left.shape} times {right.shape} does not give {out.shape}")
    if columns > WIDEST or 4 not in left.strides or 4 not in right.strides:
        a, b, c = map(torch.from_numpy, (left, right, out))
        torch.mm(a, b, out=c) if plus is None else torch.addmm(torch.from_numpy(plus), a, b, out=c)
    else:
        plus = _NOTHING if plus is None else plus if plus.ndim == 2 else plus[None]
        _compiled()(left, right, plus, out, torch.get_num_threads())
    return out


def multiplying(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compiles a function that reaches `multiply` or `align`. They are linked by name, and so compiled only once."""
    compiled = serial(function)

    @wraps(function)
    def call(*arguments: Any) -> Any:
        _link()
        return compiled(*arguments)

    return call


@cache
def _link() -> list[Any]:
    linked = []
    for name, function in ((_multiply, _multiply_numbers), (_align, _align_numbers)):
        linked.append(cfunc(name.sig, cache=True, error_model="numpy")(function))
        binding.add_symbol(name.symbol, linked[-1].address)
    return linked


def _multiply_numbers(  # type: ignore[no-untyped-def]
    left, left_down, left_across, right, right_down, right_across, plus, plus_down, out, out_down, rows, depth, columns
):  # fmt: skip
    operands = (left, left_down, left_across), (right, right_down, right_across), (plus, plus_down)
    blocks.multiply(*operands, (out, out_down, 4), (rows, depth, columns))
    return 1


def _align_numbers(
    matrix: int, down: int, across: int, rows: int, columns: int, out: int, out_down: int
) -> int:
    blocks.align((matrix, down, across), (rows, columns), (out, out_down))
    return 1


@inline
def _layout(matrix: ndarray) -> tuple[Any, int, int]:
    return np.int64(matrix.ctypes.data), matrix.strides[0], matrix.strides[1]


@inline
def multiply(left: ndarray, right: ndarray, plus: ndarray, out: ndarray) -> None:
    """`product` on one thread, with the columns of `out`. `plus` has no row, one, or all."""
    added = (np.int64(plus.ctypes.data) * (len(plus) > 0), plus.strides[0] * (len(plus) > 1))
    if not _multiply(*_layout(left), *_layout(right), *added, *_layout(out)[:2], *left.shape, out.shape[1]):
        raise MemoryError


@inline
def align(matrix: ndarray, out: ndarray) -> None:
    """Copy it into `out`, from `aligned`. That pays for a right operand that is used more than once."""
    _align(*_layout(matrix), *matrix.shape, *_layout(out)[:2])


@cache
def _compiled() -> Any:
    """One version serves every layout, and is compiled on first use."""
    _link()
    return serial(_in_threads).compile((*[types.float32[:, :]] * 4, types.int64))


def _in_threads(left: ndarray, right: ndarray, plus: ndarray, out: ndarray, threads: int) -> None:
    """Threads share out the rows, or for a weight's gradient the long sum."""
    (rows, depth), columns = left.shape, right.shape[1]
    partial = np.empty(((threads - 1) * (depth > rows), rows, columns), np.float32)
    each_thread(_share, (left, right, plus, out, partial), threads)
    for part in partial:
        for r in range(rows):
            add_row(part[r], out[r])


@inner
def _share(
    left: ndarray, right: ndarray, plus: ndarray, out: ndarray, partial: ndarray, thread: int, threads: int
) -> None:
    first, last = share(len(right) if len(partial) else len(left), thread, threads)
    if len(partial) == 0:
        multiply(left[first:last], right, plus[first:last] if len(plus) > 1 else plus, out[first:last])
    else:
        own = partial[thread - 1] if thread else out
        multiply(left[:, first:last], right[first:last], plus[:0] if thread else plus, own)


@inline
def add_up(parts: ndarray, thread: int) -> None:
    """One thread's share of adding all threads' matrices to the first."""
    for r in range(*share(parts.shape[1], thread, len(parts))):
        for other in range(1, len(parts)):
            add_row(parts[other, r], parts[0, r])


@serial
def column_sums(rows: ndarray) -> ndarray:
    sums = np.zeros(rows.shape[1], np.float32)
    for r in range(len(rows)):
        add_row(rows[r], sums)
    return sums
