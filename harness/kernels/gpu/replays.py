"""Work as CUDA graphs. A step is a hundred small kernels, and launching them takes longer than running them."""

import gc
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import torch

from harness.errors import RunError, describe

Result = TypeVar("Result")
HAVE_GRAPHS = {"cuda"}
"""Types of device."""


class EngineFailed(RunError):
    """The optimised engine failed. The process must end too, since a failed capture leaves CUDA capturing."""


class Replays:
    """Runs some work the first time, and captures it for every later time. Off a GPU it always runs it."""

    def __init__(self, device: torch.device) -> None:
        self._captures = device.type in HAVE_GRAPHS
        self._graphs: dict[Hashable, tuple[torch.cuda.CUDAGraph, Any]] = {}
        if self._captures:
            self._stream, self._pool = torch.cuda.Stream(), torch.cuda.graph_pool_handle()

    def will_capture(self, name: Hashable) -> bool:
        return self._captures and name not in self._graphs

    def run(self, name: Hashable, work: Callable[[], Result]) -> Result:
        """The graphs share their memory, so a result lasts only until the next call."""
        if not self._captures:
            return work()
        if name in self._graphs:
            graph, result = self._graphs[name]
            graph.replay()
            return result
        # Capturing computes nothing, so the real first time can be the warm-up that it needs.
        torch.cuda.synchronize()
        with torch.cuda.stream(self._stream):
            result = work()
        graph = torch.cuda.CUDAGraph()
        try:
            with _no_collection(), torch.cuda.graph(graph, pool=self._pool, stream=self._stream):
                self._graphs[name] = (graph, work())
        except Exception as error:
            # Ending a spoilt capture raises too, and hides what spoilt it.
            cause = error.__context__ if isinstance(error.__context__, Exception) else error
            raise EngineFailed(f"a CUDA graph could not be captured: {describe(cause)}") from error
        return result


@contextmanager
def _no_collection() -> Iterator[None]:
    """The collector may free an older graph, which CUDA forbids during a capture."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()
