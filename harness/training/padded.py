"""Steps padded to a few sizes, so that a GPU can replay each size as one CUDA graph.

A step is a hundred small kernels, and launching them one by one takes longer than running them.
"""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor

from harness.models.parts.base import Needs
from harness.training.clock import Clock
from harness.training.execution import Execution, Feed, Learned, Slice, Span, Update

Result = TypeVar("Result")


def bucket(events: int) -> int:
    """Four sizes to each doubling, so that padding adds at most a quarter under any strategy."""
    grain = max(1 << max(events.bit_length() - 3, 0), 16)
    return -(-events // grain) * grain


class Replays:
    """Runs some work the first time, and captures it for every later time. Off a GPU it always runs it."""

    def __init__(self, device: torch.device, clock: Clock) -> None:
        self._clock, self._on_gpu = clock, device.type == "cuda"
        self._graphs: dict[Hashable, tuple[torch.cuda.CUDAGraph, Any]] = {}
        if self._on_gpu:
            self._stream, self._pool = torch.cuda.Stream(), torch.cuda.graph_pool_handle()

    def run(self, name: Hashable, work: Callable[[], Result]) -> Result:
        """The graphs share their memory, so a result lasts only until the next call."""
        if not self._on_gpu:
            return work()
        if name in self._graphs:
            graph, result = self._graphs[name]
            graph.replay()
            return result
        # Capturing computes nothing, so the real first step can be the warm-up that it needs.
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            result = work()
        with self._clock.paused("compilation"):
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph, pool=self._pool, stream=self._stream):
                self._graphs[name] = (graph, work())
        return result


class Padded(Execution):
    """For a static engine. Padding repeats a span's last event with no weight, which rewrites what it wrote.

    All that varies between steps is held in tensors, since a graph keeps the numbers that it was captured with.
    """

    keeps_gradients = True

    def __init__(
        self,
        device: torch.device,
        slice_events: int,
        clock: Clock,
        optimiser: torch.optim.Optimizer,
        needs: Needs,
    ) -> None:
        super().__init__(device, slice_events)
        self.replays, self._clock, self._needs = Replays(device, clock), clock, needs
        self._numbers = torch.zeros(5, dtype=torch.int64, device=device).unbind()
        self._rates = [torch.zeros((), device=device) for _ in optimiser.param_groups]
        self._scored: dict[int, Tensor] = {}
        for group in optimiser.param_groups:
            if "capturable" in group and Needs.HOST_IN_UPDATE not in needs:
                group["capturable"] = device.type == "cuda"
            for weight in group["params"]:
                weight.grad = torch.zeros_like(weight)

    def learn(self, span: Span, work: Callable[[Feed], Learned]) -> Learned:
        size = bucket(span.last - span.first)
        count = span.last - span.first if span.scored is None else len(span.scored)
        if Needs.HOST_IN_PASS in self._needs or not count or bucket(count) > self.slice_events:
            return super().learn(span, work)
        with self._clock.phase("replay"):
            for held, number in zip(
                self._numbers, (span.first, span.last, count, span.step_scored, span.key), strict=True
            ):
                held.fill_(number)
            scored = None
            if span.scored is not None:
                padded = torch.from_numpy(span.scored.take(np.arange(bucket(count)), mode="clip"))
                if len(padded) not in self._scored:
                    self._scored[len(padded)] = torch.empty_like(padded, device=self.device)
                scored = self._scored[len(padded)].copy_(padded)
            shapes = (size, None if scored is None else len(scored), span.report)
            loss, write = self.replays.run(shapes, lambda: work(self._feed(size, scored, span.report)))
            return loss.clone(), write

    def _feed(self, size: int, scored: Tensor | None, report: bool) -> Feed:
        first, last, count, step_scored, key = self._numbers
        places = torch.arange(size, device=self.device)
        batch = (first + places).minimum(last - 1)
        events = batch if scored is None else scored
        return Feed(batch, [Slice(events, count / step_scored, places[: len(events)] < count)], key, report)

    def update(self, rates: Sequence[float], work: Update) -> None:
        if Needs.HOST_IN_UPDATE in self._needs:
            return work(rates)
        for held, rate in zip(self._rates, rates, strict=True):
            held.fill_(rate)
        return self.replays.run("update", lambda: work(self._rates))
