"""Where nodes stand in a batch, on a CPU: the same functions as in the reference."""

import numpy as np
import torch
from numba import njit
from numpy import ndarray
from torch import Tensor


def last_appearances(scratch: Tensor, nodes: Tensor, repeated: bool) -> Tensor:
    last = _positions(scratch.numpy(), nodes.numpy(), nodes.numpy())
    return torch.from_numpy(last if repeated else np.flatnonzero(last == np.arange(len(last))))


def find(scratch: Tensor, nodes: Tensor, among: Tensor, unchecked: bool) -> Tensor | None:
    at = _positions(scratch.numpy(), nodes.numpy(), among.numpy())
    return torch.from_numpy(at) if unchecked or (at >= 0).all() else None


@njit(cache=True, boundscheck=True)
def _positions(scratch: ndarray, nodes: ndarray, among: ndarray) -> ndarray:
    """The last of each node in `among`, or -1."""
    for node in nodes:
        scratch[node] = -1
    for position, node in enumerate(among):
        scratch[node] = position
    return scratch[nodes]
