"""A feature matrix: on the device if it fits a budget, and otherwise gathered from the host for each batch."""

import warnings

import numpy as np
import torch
from torch import Tensor

from harness.kernels.reference.attention import Rows


class Features:
    def __init__(self, values: np.ndarray, device: torch.device, budget: int | None = None) -> None:
        self.width, self._device = values.shape[1], device
        self.on_host = budget is not None and values.nbytes > budget
        # On the host this shares the array's memory, so a memory-mapped file stays one.
        with warnings.catch_warnings(
            action="ignore", category=UserWarning
        ):  # read-only is fine: it is only read
            self.table = torch.as_tensor(values, device="cpu" if self.on_host else device)

    def rows(self, at: Tensor) -> Rows:
        if not self.on_host:
            return Rows(self.table, at)
        wanted, at = torch.unique(at, return_inverse=True)
        return Rows(self.table.index_select(0, wanted.cpu()).to(self._device), at)

    def gather(self, at: Tensor) -> Tensor:
        return self.rows(at).gather()
