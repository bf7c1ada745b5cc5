"""Imported once by the server that runs are forked from. Nothing here may start a pool of threads."""

import torch._dynamo  # noqa: F401  # an optimiser's first use imports it
from numba.core.registry import cpu_target

from harness.experiments import provenance

provenance.engine_digest()  # of the source as it was imported
cpu_target.target_context.refresh()
