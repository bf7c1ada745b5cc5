"""Node memory: a state per node, and mail that is applied when the node is next read.

Applying mail late means that a batch never sees its own events, and the cell still gets gradients.
"""

from abc import ABC, abstractmethod
from typing import NamedTuple

from torch import Tensor

from harness.kernels.reference.attention import Rows
from harness.models.parts.graph import Graph
from harness.models.parts.state import State


class Recalled(NamedTuple):
    """Nodes, and their states with mail applied."""

    nodes: Tensor
    states: Tensor


class MemoryWrite(NamedTuple):
    """What a batch did to node memory. `before` and `after` have a row for each of the distinct `nodes` written."""

    nodes: Tensor
    before: Tensor
    after: Tensor


class Endpoints(NamedTuple):
    """A batch's endpoints in the order src, dst, src, dst, ...: the partner of position p is p ^ 1."""

    events: Tensor  # [events]
    nodes: Tensor  # [2 · events]
    states: Rows  # at: [2 · events]
    last: Tensor  # the position of each node's last appearance

    def states_at(self, positions: Tensor) -> Tensor:
        return self.states.table.index_select(0, self.states.at.index_select(0, positions))


class Memory(State, ABC):
    """A memory takes in a batch through `write`, with the states that the batch's pass has already computed."""

    state: Tensor

    def __init__(self, graph: Graph, width: int) -> None:
        super().__init__(graph)
        self.per_node("state", width)

    @abstractmethod
    def read(self, nodes: Tensor) -> Tensor:
        """Return the states of `nodes` with their mail applied, [nodes, width]. Stores nothing."""

    @abstractmethod
    def post(self, ends: Endpoints) -> None:
        """Store a batch's mail."""

    def write(self, events: Tensor, nodes: Tensor, known: Rows, report: bool) -> MemoryWrite | None:
        """Store the states and the mail of `nodes`, the endpoints of `events`, whose states are `known`."""
        ends = Endpoints(events, nodes, known, self.graph.last_appearances(nodes))
        written, states = nodes.index_select(0, ends.last), ends.states_at(ends.last)
        write = MemoryWrite(written, self.state.index_select(0, written), states) if report else None
        self.state.index_copy_(0, written, states)
        self.post(ends)
        return write

    def states_of(self, nodes: Tensor, recalled: Recalled | None) -> Rows:
        if recalled is not None and (at := self.graph.find(nodes, among=recalled.nodes)) is not None:
            return Rows(recalled.states, at)
        distinct, at = self.graph.distinct(nodes)
        return Rows(self.read(distinct), at)
