"""What a forward pass computed for each event, for a strategy that takes a loss on it."""

from functools import cached_property

import torch
from torch import Tensor

from harness.errors import RunError
from harness.models.parts.base import Network, Pass
from harness.models.parts.memory import Memory
from harness.models.parts.read_only import ReadOnly


class Representations:
    """The embeddings and the node memory of a step's scored events. They carry gradients, and are read-only."""

    def __init__(self, network: Network, step: Pass, nodes: Tensor) -> None:
        self._network, self._step, self._all_nodes = network, step, nodes
        self._shown = [ReadOnly("representation_loss", {"events": step.events})]

    @property
    def events(self) -> Tensor:
        """The positions of the scored events in the stream, [events]."""
        return self._step.events

    @property
    def nodes(self) -> Tensor:
        """The ids of each event's source, destination and negative destination: [3, events]."""
        return _without_negative_sources(self._all_nodes.index_select(1, self.events))

    @cached_property
    def embeddings(self) -> Tensor:
        """The embeddings of `nodes`: [3, events, width]."""
        if (embedded := self._step.embedded) is None:
            raise RunError(
                f"representation_loss read embeddings, but {type(self._network).__name__} scores pairs, "
                "and embeds no node alone."
            )
        return self._show("embeddings", _without_negative_sources(embedded))

    @cached_property
    def stored_memory(self) -> Tensor:
        """The memory of each event's source and destination as it is stored, with no gradient: [2, events, width]."""
        rows = self._memory.state.index_select(0, self._endpoints)
        return self._show("stored_memory", _by_event(rows))

    @cached_property
    def updated_memory(self) -> Tensor:
        """The same nodes' memory after the update by their pending messages, which is what the model reads."""
        rows = self._memory.states_of(self._endpoints, self._step.read).gather()
        return self._show("updated_memory", _by_event(rows))

    def require_unedited(self) -> None:
        for shown in self._shown:
            shown.require_unchanged()

    def _show(self, name: str, tensor: Tensor) -> Tensor:
        self._shown.append(ReadOnly("representation_loss", {name: tensor}))
        return tensor

    @property
    def _memory(self) -> Memory:
        if (memory := self._network.managed_memory) is None:
            raise RunError(
                f"representation_loss read node memory, but {type(self._network).__name__} has none of the "
                "harness's memory classes. In why_not, require model.recurrent."
            )
        return memory

    @cached_property
    def _endpoints(self) -> Tensor:
        return self._network.graph.endpoints(self.events)


def _without_negative_sources(rows: Tensor) -> Tensor:
    """Drop the second of four rows, in which historical negatives have sources of their own."""
    return torch.cat([rows[:1], rows[2:]]) if len(rows) == 4 else rows


def _by_event(rows: Tensor) -> Tensor:
    """Turn rows in the order src, dst, src, dst, ... into [2, events, width]."""
    return rows.unflatten(0, (-1, 2)).transpose(0, 1)
