"""Imported once by the server that runs are forked from. Nothing here may start CUDA, or a pool of threads."""

import torch._dynamo  # noqa: F401  # an optimiser's first use imports it
from numba.core.registry import cpu_target

from harness.experiments import provenance

provenance.engine_files("tuned", "cpu")  # as the source is now, when it has just been imported
cpu_target.target_context.refresh()
