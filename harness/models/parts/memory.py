"""Node memory: a state per node, and mail that is applied when the node is next read.

Applying mail late means that a batch never sees its own events, and the cell still gets gradients.
"""

from abc import ABC, abstractmethod
from typing import NamedTuple

from torch import Tensor

from harness.kernels.reference.attention import Rows
from harness.models.parts.graph import Graph
from harness.models.parts.read_only import ReadOnly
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

    def is_well_formed(self) -> bool:
        """Return whether `before` and `after` are different tensors, each with a row for each node."""
        has_rows = self.before.ndim == 2 and self.before.shape[:1] == self.nodes.shape
        is_copy = not len(self.nodes) or self.before.data_ptr() != self.after.data_ptr()
        return has_rows and self.before.shape == self.after.shape and is_copy

    def without_repeats(self) -> "MemoryWrite":
        """Keep one row for each node. A GPU's engine lists a node once for each of its events, with equal rows."""
        nodes, order = self.nodes.sort()
        once = order[nodes.diff(prepend=nodes[:1] - 1) > 0]
        return MemoryWrite(*(field.index_select(0, once) for field in self))


class Endpoints(NamedTuple):
    """A batch's endpoints in the order src, dst, src, dst, ...: the partner of position p is p ^ 1."""

    events: Tensor  # [events]
    nodes: Tensor  # [2 · events]
    states: Rows  # at: [2 · events]
    last: Tensor  # the position of each node's last appearance

    def states_at(self, positions: Tensor) -> Tensor:
        return self.states.table.index_select(0, self.states.at.index_select(0, positions))


class MemoryTransform(State):
    """Changes a node's new memory before the model uses it and before it is stored.

    It becomes a part of the network, so its weights are trained and saved with the model's. Like any `State`, it can
    keep tensors of its own, which are emptied for each epoch and carried into evaluation.
    """

    def forward(self, nodes: Tensor, new: Tensor, stored: Tensor) -> Tensor:
        """Return what replaces `new`, [nodes, width]. `stored` is the old memory of all nodes, and must not be changed.

        It may be called many times for one node, so it must not change its own state either; `update` does that.
        """
        raise NotImplementedError

    def update(self, events: Tensor) -> None:
        """Take in the events at these positions, as memory does. There is no gradient."""

    def after_write(self, write: MemoryWrite) -> None:
        """Called after `update`, with the memory that the batch has stored for its nodes. There is no gradient."""


class Memory(State, ABC):
    """A memory takes in a batch through `write`, with the states that the batch's pass has already computed."""

    state: Tensor
    transform: MemoryTransform | None

    def __init__(self, graph: Graph, width: int) -> None:
        super().__init__(graph)
        self.per_node("state", width)
        self.transform = None

    def current(self, nodes: Tensor) -> Tensor:
        """Return what `read` does, after the strategy's transform if there is one."""
        states = self.read(nodes)
        if self.transform is None:
            return states
        with ReadOnly(f"{type(self.transform).__name__}.forward", {"nodes": nodes, "stored": self.state}):
            return self.transform(nodes, states, self.state)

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
        watches = self.transform is not None and _overrides_after_write(self.transform)
        write = (
            MemoryWrite(written, self.state.index_select(0, written), states) if report or watches else None
        )
        self.state.index_copy_(0, written, states)
        self.post(ends)
        if watches:
            assert self.transform is not None and write is not None
            shown = write.without_repeats()  # a copy, so that an edit cannot reach the strategy's `observe`
            with ReadOnly(f"{type(self.transform).__name__}.after_write", shown._asdict()):
                self.transform.after_write(shown)
        return write if report else None

    def states_of(self, nodes: Tensor, recalled: Recalled | None) -> Rows:
        if recalled is not None and (at := self.graph.find(nodes, among=recalled.nodes)) is not None:
            return Rows(recalled.states, at)
        distinct, at = self.graph.distinct(nodes)
        return Rows(self.current(distinct), at)


def _overrides_after_write(transform: MemoryTransform) -> bool:
    return type(transform).after_write is not MemoryTransform.after_write
