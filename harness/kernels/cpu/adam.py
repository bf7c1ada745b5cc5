"""Adam on a CPU. For weights this small, torch's fused step spends most of its time around the arithmetic."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from numba import njit
from torch import Tensor

FIRST, SECOND, EPSILON = 0.9, 0.999, 1e-8


class Adam(torch.optim.Optimizer):
    """The same steps as `torch.optim.Adam` with its defaults, and the same names in its state."""

    def __init__(self, weights: Iterable[Tensor], lr: float) -> None:
        super().__init__(weights, {"lr": lr})
        self._views: dict[tuple[int, int], tuple[np.ndarray, ...]] = {}
        """A weight and its moments as flat arrays, by its place in the group and its address."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Loading a state comes through here too, and replaces the moments."""
        super().__setstate__(state)
        self._views = {}

    def step(self, closure: Any = None) -> Any:
        [group] = self.param_groups
        for place, weight in enumerate(group["params"]):
            if (gradient := weight.grad) is None:
                continue
            state = self.state[weight]
            if not state:
                state.update(step=0, exp_avg=torch.zeros_like(weight), exp_avg_sq=torch.zeros_like(weight))
            state["step"] += 1
            if (key := (place, weight.data_ptr())) not in self._views:
                tensors = (weight.data, state["exp_avg"], state["exp_avg_sq"])
                self._views[key] = tuple(t.numpy().reshape(-1, copy=False) for t in tensors)
            weights, means, squares = self._views[key]
            _update(weights, gradient.numpy().ravel(), means, squares, float(group["lr"]), state["step"])


@njit(cache=True, error_model="numpy")
def _update(
    weight: np.ndarray, gradient: np.ndarray, mean: np.ndarray, square: np.ndarray, lr: float, step: int
) -> None:
    single = np.float32
    rate, correction = single(lr / (1 - FIRST**step)), single(1 / math.sqrt(1 - SECOND**step))
    for i in range(len(weight)):
        mean[i] += single(1 - FIRST) * (gradient[i] - mean[i])
        square[i] = single(SECOND) * square[i] + single(1 - SECOND) * gradient[i] * gradient[i]
        weight[i] -= rate * mean[i] / (np.sqrt(square[i]) * correction + single(EPSILON))
