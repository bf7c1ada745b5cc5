"""The training step on a GPU: padded to a few sizes, so that each size can be captured once as a CUDA graph.

Nothing here changes a result. A graph keeps the Python numbers and the addresses that it was captured with, so all
that varies between steps is copied into tensors that stay where they are.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_leaves

from harness.kernels.gpu.replays import Replays, Result
from harness.kernels.reference.neighbours import NeighbourChoice
from harness.models.parts.base import Pass
from harness.models.parts.memory import MemoryWrite
from harness.strategy.contract import Strategy
from harness.training.clock import Clock
from harness.training.step import Learner
from harness.training.update import WeightUpdate

NUMBERS = 5
"""A step's inputs start with its first event, its last, its number of scored events, the loss's divisor and the key."""


def bucket(events: int) -> int:
    """Return the padded size. There are four sizes to each doubling, so that padding adds at most a quarter."""
    grain = max(1 << max(events.bit_length() - 3, 0), 16)
    return -(-events // grain) * grain


class StepGraphs:
    """A run's CUDA graphs. They are captured off the clock, which is charged for a replay in their place."""

    def __init__(
        self, device: torch.device, clock: Clock, network: nn.Module, optimiser: torch.optim.Optimizer
    ) -> None:
        self.replays = Replays(device)
        self._generators = torch.cuda if device.type == "cuda" else torch
        self._clock, self._network, self._optimiser = clock, network, optimiser
        self._begun: set[bool] = set()

    def run(self, name: Hashable, work: Callable[[], Result]) -> Result:
        """Do `work` by replaying the graph of this name. The result lasts until the next graph runs.

        A run's very first pass and first update are done plainly on the clock, since they may build tables.
        """
        if not self.replays.will_capture(name):
            return self.replays.run(name, work)
        is_update = name == "update"
        if is_update not in self._begun:
            self._begun.add(is_update)
            return work()
        with self._clock.paused("compilation"):
            result = self.replays.run(name, work)
            kept = [(tensor, tensor.to("cpu", copy=True)) for tensor in self._changing()]
            drawn = self._generators.get_rng_state()
            self.replays.run(name, work)  # a graph's first replay also uploads it
        self.replays.run(name, work)  # only for its time: its effects are undone
        with self._clock.paused("compilation"):
            for tensor, values in kept:
                tensor.copy_(values)
            self._generators.set_rng_state(drawn)
        return result

    def _changing(self) -> list[Tensor]:
        """Return all tensors that a pass or an update may write to."""
        weights = [*self._network.parameters()]
        weights += [weight for group in self._optimiser.param_groups for weight in group["params"]]
        found = [*weights, *(weight.grad for weight in weights), *self._network.buffers()]
        found += tree_leaves([*self._optimiser.state.values()])
        distinct = {id(each): each for each in found if isinstance(each, Tensor)}
        return [each.detach() for each in distinct.values()]


@dataclass
class PaddedLearner(Learner):
    """Replays `step` as a CUDA graph. Padding repeats the batch's last event, which adds nothing to the loss."""

    graphs: StepGraphs = field(kw_only=True)
    _inputs: dict[int, Tensor] = field(default_factory=dict)
    """The tensors that the graphs read, by their length: NUMBERS values, and then any chosen scored events."""

    def load_and_step(
        self,
        events: range,
        scored: np.ndarray | None,
        total: int,
        key: int,
        factor: float | None,
        neighbours: NeighbourChoice | None,
    ) -> tuple[Tensor, Tensor | None, MemoryWrite | None]:
        count = len(events if scored is None else scored)
        if count == 0 or bucket(count) > self.slice_events:
            return super().load_and_step(events, scored, total, key, factor, neighbours)
        with self.clock.phase("replay"):
            values = np.array([events[0], events[-1], count, total, key])
            if scored is not None:
                values = np.concatenate([values, scored.take(np.arange(bucket(count)), mode="clip")])
            inputs, size = self._on_device(values), bucket(len(events))
            name = (size, len(inputs), self.strategy.wants_memory(), neighbours)
            loss, logits, write = self.graphs.run(name, partial(self._padded_step, inputs, size, neighbours))
            # The next graph may overwrite these results.
            loss, logits = loss.clone(), logits[:, :count].clone()
            if write:
                write = MemoryWrite(*(each.clone() for each in write))
        # The update has a graph of its own, since a strategy may need Python in only one of the two.
        if factor is not None:
            with self.clock.phase("optimiser"):
                self.update(factor)
        return loss, logits, write

    def _on_device(self, values: np.ndarray) -> Tensor:
        """Copy the values to the tensor of their length, without waiting for the device's earlier work."""
        if len(values) not in self._inputs:
            self._inputs[len(values)] = torch.empty(len(values), dtype=torch.int64, device=self.graph.device)
        return self._inputs[len(values)].copy_(torch.from_numpy(values), non_blocking=True)

    def _padded_step(
        self, inputs: Tensor, size: int, neighbours: NeighbourChoice | None
    ) -> tuple[Tensor, Tensor, MemoryWrite | None]:
        first, last, count, total, key = inputs[:NUMBERS]
        places = torch.arange(size, device=self.graph.device)
        batch = Pass((first + places).minimum(last), key, rule=self.rule, neighbour_choice=neighbours)
        scored = inputs[NUMBERS:] if len(inputs) > NUMBERS else batch.events
        loss, logits, write = self.step(batch, scored, total, None, real=places[: len(scored)] < count)
        assert logits is not None
        return loss, logits, write


class StaticUpdate(WeightUpdate):
    """Keeps each gradient at the address that the passes' graphs write to. With `graphs`, the update is a graph too."""

    def __init__(
        self,
        optimiser: torch.optim.Optimizer,
        strategy: Strategy,
        device: torch.device,
        graphs: StepGraphs | None,
    ) -> None:
        super().__init__(optimiser, strategy)
        self._graphs = graphs
        self._rates = [torch.zeros((), device=device) for _ in optimiser.param_groups]
        for group in optimiser.param_groups:
            if graphs and "capturable" in group:
                group["capturable"] = device.type == "cuda"
        for weight in self.weights():
            weight.grad = torch.zeros_like(weight)

    def apply(self, rates: Sequence[float | Tensor]) -> None:
        if self._graphs is None:
            super().apply(rates)
            return
        for held, rate in zip(self._rates, rates, strict=True):
            held.fill_(rate)
        self._graphs.run("update", partial(super().apply, self._rates))

    def clear_gradients(self) -> None:
        self.optimiser.zero_grad(set_to_none=False)
