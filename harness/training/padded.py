"""Steps padded to a few sizes, so that a GPU can replay each size as one CUDA graph.

A step is a hundred small kernels, and launching them one by one takes longer than running them.
"""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import torch
from torch import Tensor

from harness.models.parts.base import Pass
from harness.models.parts.memory import MemoryWrite
from harness.models.parts.scorer import event_losses
from harness.training.clock import Clock
from harness.training.trainer import Trainer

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


class PaddedTrainer(Trainer):
    """For a static engine. Padding repeats a step's last event with no weight, which rewrites what it wrote.

    All that varies between steps is held in tensors, since a graph keeps the numbers that it was captured with.
    """

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        graph, group = self.graph, self.optimiser.param_groups[0]
        self.replays = Replays(graph.device, self.clock)
        self._first, self._last, self._events, self._key = torch.zeros(
            4, dtype=torch.int64, device=graph.device
        )
        self._rate = torch.zeros((), device=graph.device)
        for weight in group["params"]:
            weight.grad = torch.zeros_like(weight)
        reasons = {
            "its cache works on the host": self.cache,
            "it refines memory inside a batch": self.rule,
            "it adds a loss term": self.strategy.defines("extra_loss"),
            "features are gathered from the host": graph.edge_features.on_host or graph.node_features.on_host,
        }
        self.not_replayed = next((reason for reason, holds in reasons.items() if holds), None)

    def warnings(self) -> list[str]:
        return (
            [f"Steps were not replayed as CUDA graphs, since {self.not_replayed}."]
            if self.not_replayed
            else []
        )

    def begin_epoch(self) -> None:
        super().begin_epoch()
        self._key.fill_(self.neighbour_key)

    def learn(self, first: int, last: int, step_events: int) -> tuple[Tensor, MemoryWrite | None]:
        size, report = bucket(last - first), self.strategy.wants_memory()
        if self.not_replayed or size > self.slice_events:
            loss, write = super().learn(first, last, step_events)
        else:
            with self.clock.phase("replay"):
                self._first.fill_(first), self._last.fill_(last), self._events.fill_(step_events)
                loss, write = self.replays.run((size, report), lambda: self._learn_padded(size, report))
                loss = loss.clone()
        if write is not None:
            self.clock.synchronise()
            with self.clock.phase("feedback"):
                nodes, order = write.nodes.sort()
                once = order[(nodes.diff(prepend=nodes[:1] - 1) > 0).nonzero()[:, 0]]
                write = MemoryWrite(*(field[once] for field in write))
        return loss, write

    def _learn_padded(self, size: int, report: bool) -> tuple[Tensor, MemoryWrite | None]:
        positions = self._first + torch.arange(size, device=self.graph.device)
        step = Pass(positions.minimum(self._last - 1), self._key)
        nodes = self.nodes.index_select(1, step.events)
        loss = (
            event_losses(self.network(nodes[:1], nodes[1:], step)) * (positions < self._last)
        ).sum() / self._events
        loss.backward()
        return loss.detach(), self.network.remember(step, report)

    def update(self, rate: float) -> None:
        def work() -> None:
            self.optimiser.param_groups[0].update(lr=self._rate, capturable=self._rate.is_cuda)
            self.optimiser.step()
            self.optimiser.zero_grad(set_to_none=False)

        self._rate.fill_(rate)
        self.replays.run("update", work)
