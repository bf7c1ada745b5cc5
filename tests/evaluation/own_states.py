"""Models that keep, in each way that a plugin can, a vector for each node that depends on the weights."""

from collections import OrderedDict, defaultdict
from types import SimpleNamespace

import numpy as np
import torch
from torch import nn

from harness import Model, ModelFacts, Network, State

WIDTH = 4


class Rows(State):
    def __init__(self, graph, advance):
        super().__init__(graph)
        self.advance = advance
        self.per_node("rows", WIDTH)

    def update(self, events):
        for node, row in self.advance(events):
            self.rows[node] = row


class KeepsRows(Network):
    """A node's row goes through a cell with its partner's row, and with the time of the node's previous event."""

    def __init__(self, graph):
        super().__init__(graph, WIDTH)
        self.cell, self.out = nn.GRUCell(WIDTH, WIDTH), nn.Linear(WIDTH, WIDTH)
        self.time = graph.time.float() / 1000

    def embed(self, roots, step):
        rows = torch.stack([self.read(node) for node in roots.nodes.tolist()])
        return self.out(self.cell(rows, rows))

    def advance(self, events):
        ends = self.graph.endpoints(events).view(-1, 2).tolist()
        return [
            (own, self.cell(self.read(other) + self.time[event], self.read(own)))
            for event, pair in zip(events.tolist(), ends, strict=True)
            for own, other in (pair, pair[::-1])
        ]


class InState(KeepsRows):
    def __init__(self, graph):
        super().__init__(graph)
        self.kept = Rows(graph, self.advance)

    def read(self, node):
        return self.kept.rows[node]


class InTensor(KeepsRows):
    def forget(self):
        self.rows = torch.zeros(self.graph.num_nodes, WIDTH)

    def read(self, node):
        return self.rows[node]

    def write(self, node, row):
        self.rows[node] = row

    @torch.no_grad()
    def remember(self, step, report=False):
        for node, row in self.advance(step.events):
            self.write(node, row)


class InDict(InTensor):
    def forget(self):
        self.rows = defaultdict(lambda: torch.zeros(WIDTH))


class InList(InTensor):
    def forget(self):
        self.rows = [torch.zeros(WIDTH) for _ in range(self.graph.num_nodes)]


class InOrderedDict(InTensor):
    def forget(self):
        self.rows = OrderedDict()
        self.unseen = dict.fromkeys(range(self.graph.num_nodes))
        self.tickets = list(range(1000))

    def read(self, node):
        return self.rows.get(node, torch.zeros(WIDTH)) + (node in self.unseen) + (len(self.tickets) == 1000)

    def write(self, node, row):
        self.rows[node] = row
        self.rows.move_to_end(node)
        if node in self.unseen:
            del self.unseen[node]
            self.tickets.pop()


class InFrozenParameter(InTensor):
    """As in TGN's own code."""

    def __init__(self, graph):
        super().__init__(graph)
        self.rows = nn.Parameter(torch.zeros(graph.num_nodes, WIDTH), requires_grad=False)

    def forget(self):
        self.rows.zero_()


class InObjects(InTensor):
    def forget(self):
        self.nodes = [SimpleNamespace(row=torch.zeros(WIDTH)) for _ in range(self.graph.num_nodes)]

    def read(self, node):
        return self.nodes[node].row

    def write(self, node, row):
        self.nodes[node].row = row


class ThroughLayerOfZeros(InTensor):
    def __init__(self, graph):
        super().__init__(graph)
        nn.init.zeros_(self.out.weight)
        nn.init.zeros_(self.out.bias)

    def write(self, node, row):
        self.rows[node] = 20 * self.out(row)


class InHelpersArray(InTensor):
    def forget(self):
        self.helper = SimpleNamespace(rows=np.zeros((self.graph.num_nodes, WIDTH), np.float32))

    def read(self, node):
        return torch.tensor(self.helper.rows[node])

    def write(self, node, row):
        self.helper.rows[node] = row.numpy()


class BesideCountsOfPairs(InTensor):
    """The counts are indexed by the graph's own pairs, and `latest` holds positions: neither can be carried."""

    def __init__(self, graph):
        super().__init__(graph)
        pairs, self.pair_of = (graph.src * graph.num_nodes + graph.dst).unique(return_inverse=True)
        self.first_node = pairs // graph.num_nodes

    def forget(self):
        super().forget()
        self.counts = torch.zeros(len(self.first_node))
        self.latest = torch.zeros(self.graph.num_nodes, dtype=torch.int64)
        self.seen = torch.zeros(self.graph.num_nodes)

    def remember(self, step, report=False):
        super().remember(step)
        self.counts.index_add_(0, self.pair_of[step.events], torch.ones(len(step.events)))
        self.latest.scatter_reduce_(0, self.graph.src[step.events], step.events, "amax")
        self.seen[self.graph.src[step.events]] = 1

    def embed(self, roots, step):
        sent = torch.zeros(self.graph.num_nodes).index_add_(0, self.first_node, self.counts)
        extra = sent.log1p() + self.seen * self.time[self.latest]
        return super().embed(roots, step) + extra[roots.nodes, None]


class WithRandomVectors(InTensor):
    def forget(self):
        super().forget()
        self.vectors = torch.randn(self.graph.num_nodes, WIDTH) * self.training
        self.constant = torch.ones(WIDTH)


NETWORKS = {
    each.__name__: each
    for each in (
        InState,
        InTensor,
        InDict,
        InList,
        InOrderedDict,
        InFrozenParameter,
        InObjects,
        ThroughLayerOfZeros,
        InHelpersArray,
        BesideCountsOfPairs,
    )
}


class OwnState(Model):
    name = "own-state"
    kind: str

    def facts(self):
        return ModelFacts(self.name, WIDTH, has_memory=True)

    def build(self, graph):
        return (NETWORKS | {"WithRandomVectors": WithRandomVectors})[self.kind](graph)
