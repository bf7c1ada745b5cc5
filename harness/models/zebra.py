"""Zebra (Li et al., 2023): TGN's memory under one weighted sum over the past events of highest PageRank.

Unlike the authors' code, a query reads its node's list as it stood strictly before the query's time.
"""

from functools import cached_property
from typing import Annotated

import numpy as np
import torch
from pydantic import BeforeValidator, Field
from torch import Tensor, nn
from torch.nn.functional import linear, normalize

from harness.kernels.reference.attention import Rows
from harness.kernels.reference.neighbours import Queries, Sampling
from harness.models.parts.base import Model, ModelFacts, Network, Pass
from harness.models.parts.dense import Drop
from harness.models.parts.graph import Graph
from harness.models.parts.node_features import AddNodeFeatures
from harness.models.parts.pagerank import top_lists
from harness.models.parts.recurrent_memory import RecurrentMemory
from harness.models.parts.stack import Dropout, Width, slashed
from harness.models.parts.time_encoding import TimeEncoding


class Zebra(Model):
    """GRU memory under a sum over the past events of highest temporal PageRank, at any hop."""

    name = "zebra"
    width: Width = 100
    neighbours: Annotated[int, Field(ge=1, le=1000)] = 20
    """The length of a list."""
    alpha: Annotated[float, Field(ge=0, lt=1)] = 0.1
    """The chance that a walk stops at each step."""
    betas: Annotated[
        tuple[Annotated[float, Field(gt=0, le=1)], ...], BeforeValidator(slashed), Field(min_length=1)
    ] = (0.5, 0.95)
    """For each list, the weight of an event beside that of the node's next one, such as 0.5/0.95."""
    dropout: Dropout = 0.1
    time_width: Width = 100

    def build(self, graph: Graph) -> Network:
        return ZebraNetwork(graph, self)

    def facts(self) -> ModelFacts:
        entries = len(self.betas) * self.neighbours
        return ModelFacts(
            self.name,
            self.width,
            has_memory=True,
            recurrent=True,
            time_width=self.time_width,
            neighbours=entries,
            values_per_root=entries * 12 * self.width,
            bytes_per_event=16 * entries,
        )


class ZebraNetwork(Network):
    def __init__(self, graph: Graph, options: Zebra) -> None:
        width, self.options = options.width, options
        super().__init__(graph, (1 + len(options.betas)) * width)
        self.time, self.drop = TimeEncoding(options.time_width, "frozen"), Drop(graph.engine, options.dropout)
        self.memory = RecurrentMemory(graph, width, self.time, nn.GRUCell)
        self.add_features = AddNodeFeatures(graph, width)
        self.own = nn.Sequential(nn.Linear(width, width), nn.ReLU(), self.drop, nn.Linear(width, width))
        self.into, self.out = (
            nn.Linear(width + graph.edge_width + self.time.width, width),
            nn.Linear(width, width),
        )
        for layer in (self.own[0], self.own[3], self.into, self.out):
            nn.init.xavier_normal_(layer.get_parameter("weight"))

    @cached_property
    def lists(self) -> tuple[Tensor, Tensor, Tensor]:
        """The endpoints, and the entries and weights [endpoints, betas, neighbours]. The first step pays for them."""
        graph, options = self.graph, self.options
        ends = graph.endpoints(torch.arange(len(graph.stream), device=graph.device))
        on_host = ends.cpu().numpy()
        made = [
            top_lists(on_host, graph.num_nodes, options.neighbours, options.alpha, b) for b in options.betas
        ]
        entries, weights = (torch.from_numpy(np.stack(each, axis=1)) for each in zip(*made, strict=True))
        return ends, entries.to(graph.device), weights.to(graph.device)

    def embed(self, roots: Queries, step: Pass) -> Tensor:
        graph, (ends, entries, weights) = self.graph, self.lists
        last = graph.neighbours(roots, Sampling(1))
        row = 2 * last.events[:, 0] + (graph.src[last.events[:, 0]] != roots.nodes)
        shares = normalize(weights[row] * last.counts[:, None, None], p=1, dim=2, eps=1e-30)
        entries = entries[row].flatten(1).long()
        nodes = torch.cat([roots.nodes[:, None], ends[entries]], dim=1)
        read = Queries(nodes.flatten(), roots.times.repeat_interleave(nodes.shape[1]))
        states, at = self.add_features(self.recall(read, step))
        at, events = at.view_as(nodes), entries // 2

        # The first map is applied once to each node's state, and the second once to each list's sum.
        to_state, to_event = self.into.weight.tensor_split([states.shape[1]], dim=1)
        inputs = self.time(roots.times[:, None] - graph.time[events], graph.engine)
        inputs = (
            torch.cat([graph.edge_features.gather(events), inputs], dim=2) if graph.edge_width else inputs
        )
        hidden = linear(states, to_state, self.into.bias).index_select(0, at[:, 1:].flatten())
        hidden = self.drop(hidden.addmm_(inputs.flatten(0, 1), to_event.T).relu_())
        summed = (shares[:, :, None] @ hidden.view(*shares.shape, -1))[:, :, 0]
        lists = linear(summed, self.out.weight) + shares.sum(dim=2, keepdim=True) * self.out.bias
        return torch.cat([self.own(Rows(states, at[:, 0]).gather()), lists.flatten(1)], dim=1)
