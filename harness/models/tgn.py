"""TGN (Rossi et al., 2020) in TGL's form: GRU memory under attention over the most recent neighbours.

Unlike TGL, a message encodes its own time and not its reader's, as in the TGN paper.
"""

from typing import Literal

from torch import Tensor, nn

from harness.kernels.reference.attention import Rows
from harness.kernels.reference.neighbours import Neighbours, Queries
from harness.models.parts.base import ModelFacts, Network, Pass
from harness.models.parts.graph import Graph
from harness.models.parts.node_features import AddNodeFeatures
from harness.models.parts.recurrent_memory import RecurrentMemory
from harness.models.parts.stack import AttentionStack, Dropout, Layers, StackModel, Width
from harness.models.parts.time_encoding import TimeEncoding, TimeMode


class TGN(StackModel):
    """GRU memory under attention over the most recent neighbours."""

    name = "tgn"
    layers: Layers = 1
    dropout: Dropout = 0.2
    time: TimeMode = "frozen"
    time_width: Width = 100
    neighbours_at: Literal["root", "edge"] = "root"
    """With several layers, when a neighbour is embedded: at the query's time, or at their linking event's."""

    def build(self, graph: Graph) -> Network:
        return TGNNetwork(graph, self)

    def facts(self) -> ModelFacts:
        return (
            super()
            .facts()
            ._replace(has_memory=True, recurrent=True, input_width=self.width, time_width=self.time_width)
        )


class TGNNetwork(Network):
    def __init__(self, graph: Graph, options: TGN) -> None:
        super().__init__(graph, options.width)
        time = TimeEncoding(options.time_width, options.time)
        self.memory = RecurrentMemory(graph, options.width, time, nn.GRUCell)
        self.add_features = AddNodeFeatures(graph, options.width)
        self.stack = AttentionStack(
            graph, options, options.width, time, at_edge_time=options.neighbours_at == "edge"
        )

    def embed(self, roots: Queries, step: Pass) -> Tensor:
        return self.stack(roots, self._inputs, step)

    def neighbours(self, roots: Queries, layer: int, key: int | Tensor) -> Neighbours:
        return self.stack.neighbours(roots, layer, key)

    def _inputs(self, queries: Queries, step: Pass) -> Rows:
        return self.add_features(self.recall(queries, step))
