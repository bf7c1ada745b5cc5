"""TPNet (Lu et al., 2024): a Mixer over each end's latest events, told how walks join their nodes to the pair."""

from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor, nn

from harness.kernels.reference.attention import Rows
from harness.models.parts.base import Model, ModelFacts, Network, Pass
from harness.models.parts.dense import EXPANSION, Drop, Mixer
from harness.models.parts.graph import Graph
from harness.models.parts.history import History, Slots
from harness.models.parts.pairs import PairNetwork, Pairs
from harness.models.parts.stack import Dropout, Layers, Width
from harness.models.parts.time_encoding import TimeEncoding, TimeMode
from harness.models.parts.walks import LEVELS, Walks

RELATION = (2 * LEVELS) ** 2


class TPNet(Model):
    """A Mixer over each end's latest events, with features from projected counts of temporal walks."""

    name = "tpnet"
    width: Width = 172
    neighbours: Slots = 20
    layers: Layers = 2
    dropout: Dropout = 0.1
    time: TimeMode = "learned"
    time_width: Width = 100
    dimensions: Width = 120
    """Of the random projections."""
    decay: Annotated[float, Field(ge=0)] = 1e-5
    """The rate at which an event fades from a walk, per unit of time."""

    def build(self, graph: Graph) -> Network:
        return TPNetNetwork(graph, self)

    def facts(self) -> ModelFacts:
        values = self.neighbours * ((44 * self.layers + 12) * self.width + 8 * LEVELS * self.dimensions)
        facts = ModelFacts(self.name, self.width, time_width=self.time_width, neighbours=self.neighbours)
        return facts._replace(has_memory=True, values_per_root=values)


class TPNetNetwork(PairNetwork):
    def __init__(self, graph: Graph, options: TPNet) -> None:
        super().__init__(graph, width := options.width)
        self.slots, self.time = options.neighbours, TimeEncoding(options.time_width, options.time)
        self.walks = Walks(graph, options.dimensions, options.decay)
        hidden = EXPANSION * RELATION
        self.relate = nn.Sequential(nn.Linear(RELATION, hidden), nn.ReLU(), nn.Linear(hidden, RELATION))
        self.own_width = graph.node_width + options.time_width + graph.edge_width
        self.into = nn.Linear(self.own_width + 2 * RELATION, 2 * width)
        self.project = nn.Linear(2 * width, width)
        self.mixer = Mixer(self.slots, width, options.layers, Drop(graph.engine, options.dropout))
        self.link = nn.Linear(RELATION, width, bias=False)

    def score(self, pairs: Pairs, step: Pass) -> Tensor:
        (sources, destinations), scorer = self.embed_pairs(pairs, step), self.scorer
        joined = self.link(self._relations(pairs.sources.nodes + 1, pairs.destinations.nodes + 1))
        return scorer.out((scorer.source(sources) + scorer.destination(destinations) + joined).relu())[:, 0]

    def embed_pairs(self, pairs: Pairs, step: Pass) -> Tensor:
        graph, unit = self.graph, self.graph.time_unit
        roots, at = self.shared_ends(pairs)
        past = History.of(graph, roots, self.slots).padded_on_the_left()
        # Padding is a node of its own, last seen at time 0.
        ages = (torch.where(past.real, past.ages, roots.times[:, None]) / unit).log1p() * unit
        own = [
            past.masked(graph.node_features.gather(past.nodes)),
            self.time(ages, graph.engine),
            past.masked(graph.edge_features.gather(past.events)),
        ]
        to_own, to_pair = self.into.weight.split([self.own_width, 2 * RELATION], dim=1)
        hidden = Rows(nn.functional.linear(torch.cat(own, dim=2), to_own, self.into.bias), at).gather()
        ends = torch.stack([pairs.sources.nodes, pairs.destinations.nodes], dim=1) + 1
        related = self._relations(((past.nodes + 1) * past.real)[at][..., None], ends[:, None])
        hidden = torch.addmm(hidden.flatten(0, 2), related.view(-1, 2 * RELATION), to_pair.T).relu_()
        return self.mixer(self.project(hidden).unflatten(0, (-1, self.slots))).unflatten(0, (2, -1))

    def _relations(self, first: Tensor, second: Tensor) -> Tensor:
        """[..., 64] for rows of the walks. They do not change within a pass, so each distinct pair is done once."""
        count = len(self.walks.rows)
        keys = first * count + second
        distinct, at = self.graph.distinct(keys.flatten(), count**2)
        return Rows(
            self.relate(self.walks.products(distinct // count, distinct % count)), at.view_as(keys)
        ).gather()
