"""Dropout factors from a counter hash, many times faster on a CPU than `bernoulli_`."""

import numpy as np
import torch
from torch import Tensor

from harness.kernels.cpu import scratch
from harness.kernels.cpu.lanes import inner, serial
from harness.kernels.cpu.product_blocks import share
from harness.kernels.cpu.threads import each_thread


def dropout_factors(like: Tensor, shape: tuple[int, ...], rate: float) -> Tensor:
    return torch.from_numpy(factors(shape, rate)) if rate else like.new_ones(shape)


def factors(shape: tuple[int, ...], rate: float) -> np.ndarray:
    """Of no rows at a rate of 0. Its key comes from torch's generator, so `torch.manual_seed` governs it."""
    if not rate:
        return np.empty((0, *shape[1:]), np.float32)
    out, (stride, offset) = scratch.empty(*shape), torch.randint(2**32, (2,)).tolist()
    _fill(out.ravel(), stride | 1, offset, int(rate * 2**32), 1 / (1 - rate), torch.get_num_threads())
    return out


@serial
def _fill(out: np.ndarray, stride: int, offset: int, threshold: int, kept: float, threads: int) -> None:
    each_thread(_fill_share, (out, stride, offset, threshold, kept), threads)


@inner
def _fill_share(
    out: np.ndarray, stride: int, offset: int, threshold: int, kept: float, thread: int, threads: int
) -> None:
    (first, last), word = share(len(out), thread, threads), np.uint32
    own, start = out[first:last], word(first * stride + offset)
    for i in range(len(own)):
        bits = word(word(i) * word(stride) + start)
        bits = word(word(bits ^ (bits >> word(16))) * word(0x21F0AAAD))
        bits = word(word(bits ^ (bits >> word(15))) * word(0x735A2D97))
        own[i] = np.float32(kept) if bits >= word(threshold) else np.float32(0)
