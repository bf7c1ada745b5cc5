"""JODIE (Kumar, Zhang and Leskovec, 2019) in TGL's form: RNN memory, projected to the query's time.

Unlike the paper, one cell serves users and items, and a scorer replaces the prediction of the next embedding.
"""

from torch import Tensor, nn
from torch.nn.functional import linear

from harness.kernels.reference.attention import Rows
from harness.kernels.reference.neighbours import Queries
from harness.models.parts.base import Model, ModelFacts, Network, Pass
from harness.models.parts.graph import Graph
from harness.models.parts.node_features import AddNodeFeatures
from harness.models.parts.recurrent_memory import RecurrentMemory
from harness.models.parts.stack import Width
from harness.models.parts.time_encoding import TimeEncoding, TimeMode


class JODIE(Model):
    """RNN memory, scaled by the time since its last update."""

    name = "jodie"
    width: Width = 100
    time: TimeMode = "frozen"
    time_width: Width = 100

    def build(self, graph: Graph) -> Network:
        return JODIENetwork(graph, self)

    def facts(self) -> ModelFacts:
        return ModelFacts(self.name, self.width, has_memory=True, recurrent=True, time_width=self.time_width)


class JODIENetwork(Network):
    memory: RecurrentMemory

    def __init__(self, graph: Graph, options: JODIE) -> None:
        super().__init__(graph, options.width)
        time = TimeEncoding(options.time_width, options.time)
        self.memory = RecurrentMemory(graph, options.width, time, nn.RNNCell)
        self.add_features = AddNodeFeatures(graph, options.width)
        self.norm = nn.LayerNorm(options.width)
        self.drift = nn.Linear(1, options.width)
        for weight in self.drift.parameters():
            nn.init.normal_(weight)

    def embed(self, roots: Queries, step: Pass) -> Tensor:
        recall = self.recall(roots, step)
        table, at = self.add_features(recall)
        updated = self.memory.last_update.index_select(0, recall.nodes)
        if recall.versioned_at is not None:
            updated = updated.maximum(recall.versioned_at)
        elapsed = (roots.times - updated.index_select(0, at)) / (roots.times + self.graph.time_unit)
        factors = linear(elapsed.float()[:, None], self.drift.weight, 1 + self.drift.bias)
        return Rows(self.norm(table), at).gather() * factors
