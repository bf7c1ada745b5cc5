"""The two engines: the same operations, plain or tuned."""

import numba
import torch

from harness.choices import EngineName
from harness.kernels.cpu.engine import TunedCpuEngine
from harness.kernels.gpu.engine import TunedGpuEngine
from harness.kernels.reference.engine import Engine

ENGINES: dict[EngineName, Engine] = {"reference": Engine(), "tuned": TunedCpuEngine()}
"""On a CPU."""


def engine_for(name: EngineName, device: torch.device | str) -> Engine:
    return TunedGpuEngine() if name == "tuned" and torch.device(device).type == "cuda" else ENGINES[name]


def use_threads(threads: int) -> None:
    """Give torch and the numba kernels the same number of threads."""
    numba.set_num_threads(threads)
    torch.set_num_threads(threads)


def use_tf32(allowed: bool) -> None:
    """Whether a GPU may round the inputs of float32 products to TF32. Defaults differ by library and by container."""
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = allowed
