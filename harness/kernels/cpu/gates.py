"""The gates of a recurrent cell on a CPU, for one node, each way.

A GRU gives candidate + update · (state - candidate), where candidate = tanh(… + reset · hidden). Its row of gates
is (reset, update, candidate, hidden), and an RNN's is its one tanh. A message begins with the state.
"""

from typing import Any

from numpy import ndarray

from harness.kernels.cpu.lanes import LANES, exp, inline, load, load_part, store_part


@inline
def _sigmoid(x: Any) -> Any:
    return 1 / (1 + exp(0 - x))


@inline
def forward(message: ndarray, gates: ndarray, out: ndarray) -> None:
    """`gates` comes as the cell's products, and leaves as their activations."""
    width = len(out)
    candidate = 0 if len(gates) == width else 2 * width
    for i in range(0, candidate, LANES):
        store_part(gates, i, candidate - i, _sigmoid(load_part(gates, i, candidate - i)))
    for i in range(0, width, LANES):
        left = width - i
        summed = load_part(gates, candidate + i, left)
        if candidate:
            summed = summed + load_part(gates, i, left) * load_part(gates, 3 * width + i, left)
        new = 2 * _sigmoid(2 * summed) - 1
        store_part(gates, candidate + i, left, new)
        if candidate:
            new = new + load_part(gates, width + i, left) * (load(message, i) - new)
        store_part(out, i, left, new)


@inline
def backward(message: ndarray, gates: ndarray, d_out: ndarray, d_gates: ndarray) -> None:
    width = len(d_out)
    for i in range(0, width, LANES):
        left = width - i
        d_updated, reset = load_part(d_out, i, left), load_part(gates, i, left)
        if len(gates) == width:
            store_part(d_gates, i, left, d_updated * (1 - reset * reset))
            continue
        update, new = load_part(gates, width + i, left), load_part(gates, 2 * width + i, left)
        d_new = d_updated * (1 - update) * (1 - new * new)
        store_part(d_gates, i, left, d_new * load_part(gates, 3 * width + i, left) * reset * (1 - reset))
        store_part(d_gates, width + i, left, d_updated * (load(message, i) - new) * update * (1 - update))
        store_part(d_gates, 2 * width + i, left, d_new)
        store_part(d_gates, 3 * width + i, left, d_new * reset)
