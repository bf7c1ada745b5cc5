"""TGAT (Xu et al., 2020) in TGL's form: attention layers with no memory.

A neighbour is embedded at the time of the event that made it one.
"""

from typing import Literal

from torch import Tensor

from harness.kernels.reference.neighbours import Neighbours, Queries
from harness.models.parts.base import ModelFacts, Network, Pass
from harness.models.parts.graph import Graph
from harness.models.parts.stack import AttentionStack, StackModel, Width
from harness.models.parts.time_encoding import TimeEncoding, TimeMode


class TGAT(StackModel):
    """Layers of attention over sampled neighbours, with no memory."""

    name = "tgat"
    sampling: Literal["uniform", "recent"] = "uniform"
    time: TimeMode = "frozen"
    time_width: Width = 100

    def build(self, graph: Graph) -> Network:
        return TGATNetwork(graph, self)

    def facts(self) -> ModelFacts:
        return super().facts()._replace(time_width=self.time_width)


class TGATNetwork(Network):
    def __init__(self, graph: Graph, options: TGAT) -> None:
        super().__init__(graph, options.width)
        time, uniform = TimeEncoding(options.time_width, options.time), options.sampling == "uniform"
        self.stack = AttentionStack(
            graph, options, graph.node_width, time, uniform=uniform, at_edge_time=True
        )

    def embed(self, roots: Queries, step: Pass) -> Tensor:
        return self.stack(
            roots, lambda read, _: self.graph.rows_of(self.graph.node_features, read.nodes), step
        )

    def neighbours(self, roots: Queries, layer: int, key: int | Tensor) -> Neighbours:
        return self.stack.neighbours(roots, layer, key)
