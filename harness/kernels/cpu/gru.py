"""The gates of a GRU on a CPU, in one pass each way.

updated = candidate + update · (state - candidate), where candidate = tanh(… + reset · hidden).
A row of `gates` is (reset, update, candidate), a message begins with the state, and `rows` places each in the output.
"""

from typing import Any

import numpy as np
from numba import prange
from numpy import ndarray

from harness.kernels.cpu.lanes import LANES, exp, inline, load, load_part, store_part, threaded


@inline
def _sigmoid(x: Any) -> Any:
    return 1 / (1 + exp(0 - x))


@threaded
def forward(messages: ndarray, gates: ndarray, hidden: ndarray, rows: ndarray, out: ndarray) -> None:
    """`gates` comes as the cell's products, and leaves as their activations."""
    width = hidden.shape[1]
    for each in prange(len(rows)):
        row = np.int64(each)
        for i in range(0, 2 * width, LANES):
            at, left = 3 * row * width + i, 2 * width - i
            store_part(gates, at, left, _sigmoid(load_part(gates, at, left)))
        for i in range(0, width, LANES):
            at, left = 3 * row * width + i, width - i
            reset, update = load_part(gates, at, left), load_part(gates, at + width, left)
            summed = load_part(gates, at + 2 * width, left) + reset * load_part(hidden, row * width + i, left)
            new, state = 2 * _sigmoid(2 * summed) - 1, load(messages, row * messages.shape[1] + i)
            store_part(gates, at + 2 * width, left, new)
            store_part(out, rows[row] * width + i, left, new + update * (state - new))


@threaded
def backward(
    messages: ndarray,
    gates: ndarray,
    hidden: ndarray,
    rows: ndarray,
    d_out: ndarray,
    d_gates: ndarray,
    d_hidden: ndarray,
) -> None:
    width = hidden.shape[1]
    for each in prange(len(rows)):
        row = np.int64(each)
        for i in range(0, width, LANES):
            at, left = 3 * row * width + i, width - i
            reset, update = load_part(gates, at, left), load_part(gates, at + width, left)
            new, state = load_part(gates, at + 2 * width, left), load(messages, row * messages.shape[1] + i)
            d_updated = load_part(d_out, rows[row] * width + i, left)
            d_new = d_updated * (1 - update) * (1 - new * new)
            store_part(
                d_gates, at, left, d_new * load_part(hidden, row * width + i, left) * reset * (1 - reset)
            )
            store_part(d_gates, at + width, left, d_updated * (state - new) * update * (1 - update))
            store_part(d_gates, at + 2 * width, left, d_new)
            store_part(d_hidden, row * width + i, left, d_new * reset)
