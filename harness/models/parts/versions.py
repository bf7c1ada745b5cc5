"""Memory inside a batch: a version per endpoint, which a strategy computes and later events read."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from harness.kernels.reference.attention import Rows
from harness.kernels.reference.neighbours import Queries
from harness.models.parts.memory import MemoryWrite, Recalled
from harness.models.parts.recurrent_memory import RecurrentMemory


class BatchMemory:
    """Every tensor has a row for each endpoint of the batch's events, in the order src, dst, src, dst, ...

    `before` holds their states before the batch, and `previous` the position of the node's appearance
    in an earlier event of the batch, or -1.
    """

    def __init__(self, memory: RecurrentMemory, events: Tensor, recalled: Recalled | None) -> None:
        graph, cell = memory.graph, memory.cell
        self._memory, self._events = memory, events
        self.nodes, self.times = graph.endpoints(events), graph.time[events].repeat_interleave(2)
        positions = torch.arange(len(self.nodes), device=graph.device)
        self._keys, self._order = (self.nodes * (len(positions) + 1) + positions).sort()
        # Padding repeats the last event, and every repeat must see what the first does.
        firsts = torch.searchsorted(events, events).repeat_interleave(2)
        self.previous = self._last_before(self.nodes, 2 * firsts)
        self.before = memory.states_of(self.nodes, recalled).gather()
        self.previous_times = torch.where(
            self.previous >= 0, self.times[self.previous], memory.last_update[self.nodes]
        )
        # Only the two states in a message change between calls of `update`.
        self._from_states, from_rest = cell.weight_ih.tensor_split([2 * self.before.shape[1]], dim=1)
        rest = [
            graph.edge_features.gather(events.repeat_interleave(2)),
            memory.time(self.times - self.previous_times),
        ]
        self._fixed = linear(torch.cat(rest, dim=1), from_rest, cell.bias_ih)
        self._hidden = linear(self.before, cell.weight_hh, cell.bias_hh)
        self._gated = isinstance(cell, nn.GRUCell)

    def tensors(self) -> dict[str, Tensor]:
        """Return the public tensors, by name."""
        return {
            name: getattr(self, name) for name in ("nodes", "times", "before", "previous", "previous_times")
        }

    def preceding(self, versions: Tensor) -> Tensor:
        """Each endpoint's version just before its event."""
        earlier = versions.index_select(0, self.previous.clamp(min=0))
        return torch.where(self.previous[:, None] >= 0, earlier, self.before)

    def update(self, own: Tensor, partner: Tensor) -> Tensor:
        """The model's cell, applied to `before` with each event's message built from these two states."""
        inputs = torch.addmm(self._fixed, torch.cat([own, partner], dim=1), self._from_states.T)
        if not self._gated:
            return (inputs + self._hidden).tanh()
        (in_reset, in_update, in_new), (reset, update, new) = (
            inputs.chunk(3, dim=1),
            self._hidden.chunk(3, dim=1),
        )
        candidate = torch.addcmul(in_new, (in_reset + reset).sigmoid(), new).tanh()
        return torch.lerp(candidate, self.before, (in_update + update).sigmoid())

    def latest(self, queries: Queries) -> Tensor:
        """The position of each node's last version from a strictly earlier time, or -1."""
        return self._last_before(queries.nodes, torch.searchsorted(self.times, queries.times))

    def write(self, versions: Tensor, report: bool) -> MemoryWrite | None:
        """Store the version before each node's last event. That event stays pending, so the cell keeps its gradient."""
        last = self._memory.graph.last_appearances(self.nodes)
        self._memory.last_update.index_copy_(0, self.nodes[last], self.previous_times[last])
        known = Rows(self.preceding(versions), torch.arange(len(versions), device=versions.device))
        return self._memory.write(self._events, self.nodes, known, report)

    def _last_before(self, nodes: Tensor, limits: Tensor) -> Tensor:
        found = torch.searchsorted(self._keys, nodes * (len(self._keys) + 1) + limits) - 1
        positions = self._order[found]
        return torch.where((found >= 0) & (self.nodes[positions] == nodes), positions, -1)


VersionRule = Callable[[BatchMemory], Tensor]
