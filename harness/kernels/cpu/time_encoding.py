"""A time encoding that needs no gradient, with no array of angles in between."""

import numpy as np
import torch
from numba import prange
from torch import Tensor

from harness.kernels.cpu import scratch
from harness.kernels.cpu.cosines import cosine, in_turns
from harness.kernels.cpu.lanes import LANES, as_array, store_part, threaded
from harness.kernels.reference import attention


def encode_time(ages: Tensor, frequency: Tensor, phase: Tensor) -> Tensor:
    if torch.is_grad_enabled() and phase.requires_grad:
        return attention.encode_time(ages, frequency, phase)
    encoded = scratch.empty(ages.numel(), len(phase))
    _encode(as_array(ages).ravel(), *in_turns(as_array(frequency), as_array(phase), 1.0), encoded)
    return torch.from_numpy(encoded).view(*ages.shape, len(phase))


@threaded
def _encode(ages: np.ndarray, frequency: np.ndarray, phase: np.ndarray, encoded: np.ndarray) -> None:
    width = encoded.shape[1]
    for row in prange(len(ages)):
        for i in range(0, width, LANES):
            store_part(encoded, np.int64(row) * width + i, width - i, cosine(frequency, phase, i, ages[row]))
