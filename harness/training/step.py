"""The training step that every model and strategy shares. Start reading at `Learner.step`.

Here a batch is a `Pass`: the positions of its events on the device, which is what a model is given. A strategy sees
the same batch as a `Step` before it is trained, and as a `Batch` of results afterwards.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import reduce

import numpy as np
import torch
from torch import Tensor

from harness.errors import RunError
from harness.fused.network import FusedNetwork
from harness.kernels.reference.neighbours import NeighbourChoice
from harness.kernels.reference.scoring import event_losses
from harness.models.parts.base import Network, Pass
from harness.models.parts.graph import Graph
from harness.models.parts.memory import MemoryWrite
from harness.models.parts.read_only import ReadOnly
from harness.models.parts.representations import Representations
from harness.models.parts.reuse import EmbeddingCache
from harness.models.parts.versions import VersionRule
from harness.strategy import answers
from harness.strategy.contract import Strategy
from harness.strategy.hooks import terms
from harness.training.clock import Clock


@dataclass
class Learner:
    """Takes a batch of events through the model, and changes the weights and node memory."""

    graph: Graph
    runner: Network | FusedNetwork
    strategy: Strategy
    clock: Clock
    nodes: Tensor
    """[rows, events]: each event's sources, and in the last two rows its true and its negative destination."""
    cache: EmbeddingCache | None
    rule: VersionRule | None
    update: Callable[[float], None]
    """Applies the gradients, at the given factor on the learning rate."""
    slice_events: int
    """The most events in one forward pass. A longer batch is computed in slices, which changes no result."""
    delayed: deque[Tensor] = field(default_factory=deque)
    """The batches whose updates of node memory `strategy.lag` is delaying, oldest first."""
    used: set[str] = field(default_factory=set)
    """The hooks that depend on the model, and that have had something to work on."""

    def step(
        self,
        batch: Pass,
        scored: Tensor,
        total: int | Tensor,
        factor: float | None,
        real: Tensor | None = None,
    ) -> tuple[Tensor, Tensor | None, MemoryWrite | None]:
        """Train on a batch: forward, loss, backward, memory, update. Return the loss, the logits and the memory write.

        The loss is summed over the events `scored`, and divided by `total`. With no `factor` the weights stay as they
        are, and the gradients are kept for a later update. If `scored` is padded, `real` is false for the padding.
        """
        losses, logits, forward = [], [], batch
        for events in self._slices(scored):
            forward = replace(batch, events=events, cache=self.cache)
            if events is not batch.events:
                forward.batch = batch.events

            with self.clock.phase("embed"):
                scores = self._forward(forward)
                link_loss, objective = self._loss(forward, scores, real)

            with self.clock.phase("backward"):
                count = len(events) if real is None else real.sum()
                share = _as_tensor(count / total, like=link_loss)
                objective.backward(share)
            losses.append(link_loss.detach() * share)
            logits.append(scores.detach())

        with self.clock.phase("memory"):
            # The last forward pass may hold memory that it has already computed, which is then not computed again.
            write = self._remember(forward.whole())

        if factor is not None:
            with self.clock.phase("optimiser"):
                self.update(factor)

        if not losses:
            return torch.zeros((), device=self.graph.device), None, write
        return reduce(torch.add, losses), logits[0] if len(logits) == 1 else torch.cat(logits, dim=1), write

    def load_and_step(
        self,
        events: range,
        scored: np.ndarray | None,
        total: int,
        key: int,
        factor: float | None,
        neighbours: NeighbourChoice | None,
    ) -> tuple[Tensor, Tensor | None, MemoryWrite | None]:
        """Put a batch's positions on the device, and take the `step`. If `scored` is None, all events are scored."""
        device = self.graph.device
        positions = torch.arange(events.start, events.stop, device=device)
        batch = Pass(positions, key, rule=self.rule, neighbour_choice=neighbours)
        if scored is None:
            return self.step(batch, batch.events, total, factor)
        return self.step(batch, torch.as_tensor(scored).to(device, non_blocking=True), total, factor)

    def _slices(self, scored: Tensor) -> list[Tensor]:
        if len(scored) > self.slice_events:
            return list(scored.split(self.slice_events))
        return [scored] if len(scored) else []

    def _forward(self, forward: Pass) -> Tensor:
        """Return the logits [(true, negative), events]."""
        nodes = self.nodes.index_select(1, forward.events)
        with ReadOnly("The model", {"step.events": forward.events}):
            logits = self.runner(nodes[:-2], nodes[-2:], forward)
        if not logits.requires_grad:
            raise RunError(
                "The model's scores depend on no weight. A heuristic sets trains=False in its facts."
            )
        if forward.versions:
            self.used.add("memory_versions")
        if forward.used_choice:
            self.used.add("choose_neighbours")
        return logits

    def _loss(self, forward: Pass, logits: Tensor, real: Tensor | None) -> tuple[Tensor, Tensor]:
        """Return the mean link loss, and that loss plus the terms that the model and the strategy add."""
        link_loss = self.graph.engine.link_loss(logits) if real is None else _mean(event_losses(logits), real)
        on_representations = self._representation_loss(forward)
        with ReadOnly("extra_loss", {"events": forward.events, "logits": logits}):
            on_logits = self.strategy.extra_loss(forward.events, logits)
        for hook, term in (("representation_loss", on_representations), ("extra_loss", on_logits)):
            if isinstance(term, Tensor) and term.requires_grad:
                self.used.add(hook)
        means = [_mean(losses, real) for losses in (forward.losses, on_representations) if losses is not None]
        added = terms([*means, on_logits])
        if added is None:
            return link_loss, link_loss
        return link_loss, (link_loss + added).reshape(())

    def _representation_loss(self, forward: Pass) -> Tensor | None:
        if not self.strategy.defines("representation_loss"):
            return None
        assert isinstance(self.runner, Network)
        computed = Representations(self.runner, forward, self.nodes)
        losses = answers.representation_loss(self.strategy, computed)
        computed.require_unedited()
        return losses

    def _remember(self, batch: Pass) -> MemoryWrite | None:
        """Write the batch to node memory. Under the option `lag`, write the earlier batch that is now due."""
        if self.strategy.lag:
            self.delayed.append(batch.events)
            if len(self.delayed) <= self.strategy.lag:
                return None
            batch = Pass(self.delayed.popleft(), batch.key)
        report = self.strategy.wants_memory()
        with ReadOnly("The model or the strategy", {"events": batch.events}):
            write = self.runner.remember(batch, report)
        if not report or write is None:
            return None
        if not (isinstance(write, MemoryWrite) and write.is_well_formed()):
            raise RunError(
                "remember must return a MemoryWrite whose `before` and `after` are two tensors with a row for each "
                "of its `nodes`. Copy `before` before the memory is updated."
            )
        return write


def _as_tensor(number: float | Tensor, like: Tensor) -> Tensor:
    """Fill a tensor with the number. Copying the number from the host would wait for a GPU."""
    return number if isinstance(number, Tensor) else like.new_full((), number)


def _mean(values: Tensor, real: Tensor | None) -> Tensor:
    """Average a value for each event, without the padding."""
    if real is None:
        return values.mean()
    return torch.where(real, values, 0).sum() / real.sum()
