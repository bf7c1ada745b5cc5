"""GraphMixer (Cong et al., 2023) in DyGLib's form: an MLP-Mixer over a node's latest events, with no state."""

import torch
from torch import Tensor, nn

from harness.kernels.reference.attention import Rows
from harness.kernels.reference.neighbours import Queries
from harness.models.parts.base import Model, ModelFacts, Network, Pass
from harness.models.parts.dense import Drop, Mixer
from harness.models.parts.graph import Graph
from harness.models.parts.history import History, Slots
from harness.models.parts.stack import Dropout, Layers, Width
from harness.models.parts.time_encoding import TimeEncoding


class GraphMixer(Model):
    """An MLP-Mixer over the ages and features of a node's latest events."""

    name = "graphmixer"
    width: Width = 172
    neighbours: Slots = 20
    layers: Layers = 2
    dropout: Dropout = 0.1
    time_width: Width = 100

    def build(self, graph: Graph) -> Network:
        return GraphMixerNetwork(graph, self)

    def facts(self) -> ModelFacts:
        values = 32 * self.layers * self.neighbours * self.width
        return ModelFacts(
            self.name,
            self.width,
            time_width=self.time_width,
            neighbours=self.neighbours,
            values_per_root=values,
        )


class GraphMixerNetwork(Network):
    def __init__(self, graph: Graph, options: GraphMixer) -> None:
        super().__init__(graph, options.width)
        self.slots, self.time = options.neighbours, TimeEncoding(options.time_width, "frozen")
        self.project = nn.Linear(graph.edge_width + options.time_width, options.width)
        self.mixer = Mixer(self.slots, options.width, options.layers, Drop(graph.engine, options.dropout))
        self.out = nn.Linear(options.width + graph.node_width, options.width)

    def embed(self, roots: Queries, step: Pass) -> Tensor:
        graph = self.graph
        roots, at = graph.engine.shared_queries(roots)
        past = History.of(graph, roots, self.slots).padded_on_the_left()
        inputs = torch.cat(
            [graph.edge_features.gather(past.events), self.time(past.ages, graph.engine)], dim=2
        )
        mixed = self.mixer(self.project(past.masked(inputs)))
        return Rows(self.out(torch.cat([mixed, graph.node_features.gather(roots.nodes)], dim=1)), at).gather()
