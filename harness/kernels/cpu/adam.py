"""Adam on a CPU in one call. Even fused, torch's spends more on Python than on a small model's weights."""

from typing import Any

import numpy as np
import torch
from numpy import ndarray

from harness.kernels.cpu.lanes import LANES, at_address, inner, load_part, root, serial, store_part
from harness.kernels.cpu.threads import each_thread


class Adam(torch.optim.Adam):
    """For contiguous float32 weights, with no option but the rate. Its state is torch's."""

    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            rows = []
            for weight in group["params"]:
                if (gradient := weight.grad) is None:
                    continue
                if not (state := self.state[weight]):
                    state["step"] = torch.zeros((), dtype=torch.float32)
                    state["exp_avg"], state["exp_avg_sq"] = (torch.zeros_like(weight) for _ in range(2))
                if not gradient.is_contiguous():
                    gradient = weight.grad = gradient.contiguous()
                tensors = (weight, gradient, state["exp_avg"], state["exp_avg_sq"], state["step"])
                rows += [*map(torch.Tensor.data_ptr, tensors), weight.numel()]
            settings = (float(group["lr"]), *group["betas"], group["eps"])
            _step(np.array(rows, np.int64).reshape(-1, 6), settings, torch.get_num_threads())


@serial
def _step(rows: ndarray, settings: tuple[float, ...], threads: int) -> None:
    for row in rows:
        at_address(row[4], 1)[0] += 1
    each_thread(_step_share, (rows, settings), threads)


@inner
def _step_share(rows: ndarray, settings: tuple[float, ...], thread: int, threads: int) -> None:
    rate, first, second, epsilon = settings
    for row in rows:
        size, steps = row[5], np.float64(at_address(row[4], 1)[0])
        weight, gradient = at_address(row[0], size), at_address(row[1], size)
        means, squares, vectors = at_address(row[2], size), at_address(row[3], size), -(-size // LANES)
        stride, unbias = rate / (1 - first**steps), 1 / np.sqrt(1 - second**steps)
        for i in range(vectors * thread // threads * LANES, vectors * (thread + 1) // threads * LANES, LANES):
            left = min(size - i, LANES)
            g, mean = load_part(gradient, i, left), load_part(means, i, left)
            mean, square = (
                mean + (1 - first) * (g - mean),
                second * load_part(squares, i, left) + (1 - second) * g * g,
            )
            store_part(means, i, left, mean)
            store_part(squares, i, left, square)
            store_part(
                weight,
                i,
                left,
                load_part(weight, i, left) - stride * mean / (root(square) * unbias + epsilon),
            )
