import torch
from torch import nn

from harness import Model, ModelFacts, PairNetwork, Sampling, State


class Familiar(Model):
    """Scores a pair by how often it met lately, and by how popular its destination is."""

    name = "familiar"

    def facts(self):
        return ModelFacts(self.name, width=1, has_memory=True)

    def build(self, graph):
        return FamiliarNetwork(graph)


class Popularity(State):
    def __init__(self, graph):
        super().__init__(graph)
        self.per_node("count")

    def update(self, events):
        self.count.index_add_(0, self.graph.dst[events], self.count.new_ones(len(events)))


class FamiliarNetwork(PairNetwork):
    def __init__(self, graph):
        super().__init__(graph)
        self.popularity = Popularity(graph)
        self.weigh = nn.Linear(2, 1)

    def score(self, pairs, step):
        found = self.graph.neighbours(pairs.sources, Sampling(20))
        real = torch.arange(20, device=found.counts.device) < found.counts[:, None]
        met = (real & (found.nodes == pairs.destinations.nodes[:, None])).sum(dim=1)
        counts = torch.stack([met.float(), self.popularity.count[pairs.destinations.nodes]], dim=1)
        return self.weigh(counts.log1p())[:, 0]
