"""Static node features, added to a node's memory."""

from torch import nn

from harness.kernels.reference.attention import Rows
from harness.models.parts.base import Recall
from harness.models.parts.graph import Graph


class AddNodeFeatures(nn.Module):
    def __init__(self, graph: Graph, width: int) -> None:
        super().__init__()
        self.graph = graph
        self.project = nn.Identity() if graph.node_width in (0, width) else nn.Linear(graph.node_width, width)

    def forward(self, recall: Recall) -> Rows:
        if self.graph.node_width == 0:
            return recall.states
        features = self.project(self.graph.node_features.gather(recall.nodes))
        return Rows(recall.states.table + features, recall.states.at)
