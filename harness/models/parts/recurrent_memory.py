"""The memory of TGN and JODIE: a recurrent cell over each node's last message."""

import torch
from torch import Tensor

from harness.kernels.reference.recurrent import Cell, Mailbox, Pending
from harness.models.parts.graph import Graph
from harness.models.parts.memory import Endpoints, Memory
from harness.models.parts.time_encoding import TimeEncoding


class RecurrentMemory(Memory):
    """A message is [own state, partner's state, edge features, encoded gap].

    The gap runs from the node's previous message to this one, not to its reader, so that a node has
    one updated state however often a batch reads it.
    """

    has_mail: Tensor
    partner: Tensor
    event: Tensor
    gap: Tensor
    last_update: Tensor

    def __init__(self, graph: Graph, width: int, time: TimeEncoding, cell: type[Cell]) -> None:
        super().__init__(graph, width)
        self.time = time
        self.cell = cell(2 * width + graph.edge_width + time.width, width)
        self.per_node("has_mail", dtype=torch.bool)
        self.per_node("partner", width)
        self.per_node("event", dtype=torch.int64)
        self.per_node("gap", dtype=torch.float64)
        self.per_node("last_update", dtype=torch.float64)

    def read(self, nodes: Tensor) -> Tensor:
        box = Mailbox(self.has_mail, self.state, self.partner, self.gap, self.time.rates, self.time.phase)
        edges = self.graph.edge_features.rows(self.event.index_select(0, nodes))
        return self.graph.engine.apply_mail(self.cell, box, nodes, edges)

    def post(self, ends: Endpoints) -> None:
        self.graph.engine.post_mail(self.pending(), self.graph.time, *ends)

    def pending(self) -> Pending:
        return Pending(self.has_mail, self.partner, self.event, self.gap, self.last_update)
