"""The end of an attention layer on a CPU: gather, add, dropout, ReLU and LayerNorm in one pass each way."""

import numpy as np
import torch
from numba import prange
from numpy import ndarray
from torch import Tensor

from harness.kernels.cpu import scratch
from harness.kernels.cpu.lanes import as_array, summing


class Output:
    """One pass over arrays, and what its backward needs."""

    def __init__(self, shape: tuple[int, ...], own_rows: int, own_at: ndarray, gain: ndarray) -> None:
        self._own_rows, self._shared = own_rows, (own_at, gain, scratch.empty(*shape), scratch.empty(*shape))

    def forward(
        self, mixed: ndarray, own: ndarray, bias: ndarray, keep: Tensor | None, epsilon: float
    ) -> ndarray:
        out = scratch.empty(*mixed.shape)
        factors = np.ones_like(mixed) if keep is None else as_array(keep)
        _forward(mixed, own, bias, factors, epsilon, *self._shared, out)
        return out

    def backward(self, d_out: ndarray) -> tuple[ndarray, ...]:
        """The gradients of `mixed`, `own`, the gain and the bias."""
        d_mixed, d_own = scratch.empty(*d_out.shape), scratch.zeros(self._own_rows, d_out.shape[1])
        # The third row keeps threads off each other's cache lines.
        d_norm = np.zeros((torch.get_num_threads(), 3, d_out.shape[1]), np.float32)
        _backward(d_out, *self._shared, d_mixed, d_own, d_norm)
        return d_mixed, d_own, *d_norm.sum(axis=0)[:2]


@summing
def _forward(
    mixed: ndarray,
    own: ndarray,
    bias: ndarray,
    keep: ndarray,
    epsilon: float,
    own_at: ndarray,
    gain: ndarray,
    standard: ndarray,
    slopes: ndarray,
    out: ndarray,
) -> None:
    """`standard` gets the normalised rows, and `slopes` their derivative but for the mean and the variance."""
    rows, width = mixed.shape
    zero = np.float32(0)
    for r in prange(rows):
        at, total, squares = own_at[r], zero, zero
        for i in range(width):
            value = mixed[r, i] + own[at, i]
            slopes[r, i] = keep[r, i] * np.float32(value > zero)
            standard[r, i] = value * slopes[r, i]
            total += standard[r, i]
        mean = total / np.float32(width)
        for i in range(width):
            squares += (standard[r, i] - mean) * (standard[r, i] - mean)
        scale = np.float32(1 / np.sqrt(squares / width + epsilon))
        for i in range(width):
            standard[r, i] = (standard[r, i] - mean) * scale
            slopes[r, i] *= scale
            out[r, i] = standard[r, i] * gain[i] + bias[i]


@summing
def _backward(
    d_out: ndarray,
    own_at: ndarray,
    gain: ndarray,
    standard: ndarray,
    slopes: ndarray,
    d_mixed: ndarray,
    d_own: ndarray,
    d_norm: ndarray,
) -> None:
    """Each row of `d_own` belongs to one thread, so its sum has a fixed order."""
    (rows, width), threads = d_out.shape, len(d_norm)
    for thread in prange(threads):
        for r in range(rows):
            at, mean, along = own_at[r], np.float32(0), np.float32(0)
            if at // 16 % threads != thread:
                continue
            for i in range(width):
                mean += d_out[r, i] * gain[i]
                along += d_out[r, i] * gain[i] * standard[r, i]
            mean, along = mean / np.float32(width), along / np.float32(width)
            for i in range(width):
                d_norm[thread, 0, i] += d_out[r, i] * standard[r, i]
                d_norm[thread, 1, i] += d_out[r, i]
            for i in range(width):
                d_mixed[r, i] = (d_out[r, i] * gain[i] - mean - standard[r, i] * along) * slopes[r, i]
                d_own[at, i] += d_mixed[r, i]
