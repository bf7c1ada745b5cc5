"""Forecasting a signal's next value at every node from a window of its past."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn.functional import mse_loss

from harness.choices import EngineName
from harness.data.catalogue.study import Signal
from harness.profiling.ranges import phase
from harness.profiling.study.cells import DCRNN, TGCN, GConvGRU
from harness.profiling.study.gconvgru_fused import FusedGConvGRU

CELLS = {"dcrnn": DCRNN, "tgcn": TGCN, "gconvgru": GConvGRU}


def forecast_training(
    name: str,
    data: Signal,
    width: int,
    hops: int,
    window: int,
    batch: int,
    device: torch.device,
    engine: EngineName,
) -> tuple[nn.Module, Callable[[], Tensor]]:
    edges, weights, values = (torch.as_tensor(array, device=device) for array in data)
    cell = (FusedGConvGRU if engine == "tuned" else CELLS[name])(edges, weights, width, hops)
    readout = nn.Linear(width, 1)
    offsets, generator = torch.arange(window + 1, device=device), torch.Generator(device).manual_seed(0)

    def loss() -> Tensor:
        with phase("sample"):
            starts = torch.randint(len(values) - window, (batch,), generator=generator, device=device)
            windows = values[offsets[:, None] + starts].unsqueeze(-1)
        with phase("embed"):
            state = cell(windows[:-1])
        with phase("score"):
            return mse_loss(readout(state), windows[-1])

    return nn.ModuleList([cell, readout]).to(device), loss
