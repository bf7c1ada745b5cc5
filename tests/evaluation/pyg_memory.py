"""A model whose node memory is PyTorch Geometric's, which keeps its pending messages in Python dicts."""

import torch
from torch_geometric.nn.models.tgn import IdentityMessage, LastAggregator, TGNMemory

from harness import Model, ModelFacts, Network

WIDTH = 4


class PyGMemory(Model):
    name = "pyg-memory"

    def facts(self):
        return ModelFacts(self.name, WIDTH, has_memory=True)

    def build(self, graph):
        return PyGNetwork(graph)


class PyGNetwork(Network):
    def __init__(self, graph):
        super().__init__(graph, WIDTH)
        message = IdentityMessage(graph.edge_width, WIDTH, WIDTH)
        self.pyg = TGNMemory(graph.num_nodes, graph.edge_width, WIDTH, WIDTH, message, LastAggregator())

    def embed(self, roots, step):
        nodes, at = roots.nodes.unique(return_inverse=True)
        return self.pyg(nodes)[0][at]

    @torch.no_grad()
    def remember(self, step, report=False):
        graph, events = self.graph, step.events
        features = graph.edge_features.gather(events)
        self.pyg.update_state(graph.src[events], graph.dst[events], graph.time[events].long(), features)

    def forget(self):
        self.pyg.reset_state()
