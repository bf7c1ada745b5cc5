"""Imported once by the server that runs are forked from. Nothing here may start CUDA, or a pool of threads."""

# ruff: noqa: E402
import gc

gc.disable()  # the libraries' objects stay for good, and collecting among them takes a third of the start-up

import torch._dynamo  # noqa: F401  # an optimiser's first use imports it
from numba.core import event
from numba.core.registry import cpu_target

from harness.data import loading  # noqa: F401  # every run reads its own data
from harness.experiments import provenance
from harness.experiments.launch import launcher  # noqa: F401  # with all that a run imports
from harness.kernels.cpu.threads import POOL_STARTER

provenance.engine_files("tuned", "cpu")  # as the source is now, when it has just been imported
event.unregister(*POOL_STARTER)
cpu_target.target_context.refresh()
event.register(*POOL_STARTER)
gc.freeze()
gc.enable()
