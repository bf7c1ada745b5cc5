"""Time encoding: cos(frequency · age / unit + phase)."""

from typing import Literal

import torch
from torch import Tensor, nn

from harness.kernels.reference.attention import encode_time
from harness.kernels.reference.engine import Engine

TimeMode = Literal["frozen", "learned"]


class TimeEncoding(nn.Module):
    unit = 1.0
    """The graph's unit of time, which the harness sets once the network is built."""

    def __init__(self, width: int, mode: TimeMode) -> None:
        super().__init__()
        self.width = width
        self.frequency = nn.Parameter(torch.logspace(0, -9, width), requires_grad=mode == "learned")
        self.phase = nn.Parameter(torch.zeros(width), requires_grad=mode == "learned")

    @property
    def rates(self) -> Tensor:
        """The frequencies for ages as the stream has them."""
        return self.frequency / self.unit

    def forward(self, ages: Tensor, engine: Engine | None = None) -> Tensor:
        """float64 [...] to float32 [..., width]."""
        return (engine.encode_time if engine else encode_time)(ages, self.rates, self.phase)
