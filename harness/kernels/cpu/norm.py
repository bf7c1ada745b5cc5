"""LayerNorm of one row on a CPU, each way, for the loops that end in it."""

import numpy as np
from numpy import ndarray

from harness.kernels.cpu.lanes import LANES, first_only, inline, load_part, splat, store_part, total


@inline
def standardise(row: ndarray, out: ndarray, epsilon: float) -> np.float32:
    """Write it with mean 0 and variance 1, and return the factor that took. `out` may be `row`."""
    width, summed, squares = len(row), splat(0), splat(0)
    for i in range(0, width, LANES):
        summed = summed + load_part(row, i, width - i)
    mean = total(summed) / np.float32(width)
    for i in range(0, width, LANES):
        centred = first_only(load_part(row, i, width - i) - mean, width - i)
        squares = squares + centred * centred
    scale = np.float32(1) / np.sqrt(total(squares) / np.float32(width) + np.float32(epsilon))
    for i in range(0, width, LANES):
        store_part(out, i, width - i, (load_part(row, i, width - i) - mean) * scale)
    return scale


@inline
def affine(standard: ndarray, gain: ndarray, bias: ndarray, out: ndarray) -> None:
    for i in range(0, len(out), LANES):
        left = len(out) - i
        store_part(
            out, i, left, load_part(standard, i, left) * load_part(gain, i, left) + load_part(bias, i, left)
        )


@inline
def back(
    d_out: ndarray, standard: ndarray, scale: np.float32, gain: ndarray, sums: ndarray, d_row: ndarray
) -> None:
    """Fill `d_row`, which may be `d_out`; add to the first two rows of `sums`, the gain's and the bias's."""
    width, stride, summed, along = len(gain), sums.shape[1], splat(0), splat(0)
    for i in range(0, width, LANES):
        left = width - i
        d, x, factor = load_part(d_out, i, left), load_part(standard, i, left), load_part(gain, i, left)
        summed, along = summed + d * factor, along + d * factor * x
        store_part(sums, i, left, load_part(sums, i, left) + d * x)
        store_part(sums, stride + i, left, load_part(sums, stride + i, left) + d)
    mean, slope = total(summed) / np.float32(width), total(along) / np.float32(width)
    for i in range(0, width, LANES):
        left = width - i
        d = load_part(d_out, i, left) * load_part(gain, i, left)
        store_part(d_row, i, left, (d - mean - load_part(standard, i, left) * slope) * scale)
