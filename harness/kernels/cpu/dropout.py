"""Dropout factors from a counter hash, many times faster on a CPU than `bernoulli_`."""

import numpy as np
import torch
from numba import njit
from torch import Tensor


def dropout_factors(like: Tensor, shape: tuple[int, ...], rate: float) -> Tensor:
    """Its key comes from torch's generator, so `torch.manual_seed` governs it."""
    factors = like.new_empty(shape)
    stride, offset = torch.randint(2**32, (2,)).tolist()
    _fill(factors.numpy().ravel(), stride | 1, offset, int(rate * 2**32), 1 / (1 - rate))
    return factors


@njit(cache=True)
def _fill(factors: np.ndarray, stride: int, offset: int, threshold: int, kept: float) -> None:
    word = np.uint32
    for i in range(len(factors)):
        bits = word(word(i) * word(stride) + word(offset))
        bits = word(word(bits ^ (bits >> word(16))) * word(0x21F0AAAD))
        bits = word(word(bits ^ (bits >> word(15))) * word(0x735A2D97))
        factors[i] = np.float32(kept) if bits >= word(threshold) else np.float32(0)
