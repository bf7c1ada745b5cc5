"""Steps padded to a few sizes, so that a GPU can replay each size as one CUDA graph."""

from collections.abc import Callable, Hashable, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_leaves

from harness.kernels.gpu.replays import Replays, Result
from harness.models.parts.base import Needs
from harness.training.clock import Clock
from harness.training.execution import Execution, Feed, Learned, Slice, Span, Update


def bucket(events: int) -> int:
    """Four sizes to each doubling, so that padding adds at most a quarter under any strategy."""
    grain = max(1 << max(events.bit_length() - 3, 0), 16)
    return -(-events // grain) * grain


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
        network: nn.Module,
        optimiser: torch.optim.Optimizer,
        needs: Needs,
    ) -> None:
        super().__init__(device, slice_events)
        self.replays, self._clock, self._needs = Replays(device), clock, needs
        self._network, self._optimiser = network, optimiser
        self._numbers = torch.zeros(5, dtype=torch.int64, device=device).unbind()
        self._rates = [torch.zeros((), device=device) for _ in optimiser.param_groups]
        self._scored: dict[int, Tensor] = {}
        self._begun: set[bool] = set()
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
            loss, write, logits = self._run(shapes, lambda: work(self._feed(size, scored, span.report)))
            return loss.clone(), write, [each[:, :count].clone() for each in logits]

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
        return self._run("update", lambda: work(self._rates))

    def _run(self, name: Hashable, work: Callable[[], Result]) -> Result:
        """Work of a new size is done and captured off the clock. The clock gets a replay of it, which is undone.

        A run's very first pass and first update are done plainly on the clock, since they may build tables.
        """
        if not self.replays.will_capture(name):
            return self.replays.run(name, work)
        if (is_update := name == "update") not in self._begun:
            self._begun.add(is_update)
            return work()
        with self._clock.paused("compilation"):
            result = self.replays.run(name, work)
            kept = [(tensor, tensor.to("cpu", copy=True)) for tensor in self._changing()]
            generators = torch.cuda if self.device.type == "cuda" else torch
            drawn = generators.get_rng_state()
            self.replays.run(name, work)  # a graph's first replay also uploads it
        self.replays.run(name, work)
        with self._clock.paused("compilation"):
            for tensor, values in kept:
                tensor.copy_(values)
            generators.set_rng_state(drawn)
        return result

    def _changing(self) -> list[Tensor]:
        """All that a pass or an update may write to."""
        weights = [*self._network.parameters()]
        weights += [weight for group in self._optimiser.param_groups for weight in group["params"]]
        found = [*weights, *(weight.grad for weight in weights), *self._network.buffers()]
        found += tree_leaves([*self._optimiser.state.values()])
        return [
            each.detach() for each in {id(each): each for each in found}.values() if isinstance(each, Tensor)
        ]
