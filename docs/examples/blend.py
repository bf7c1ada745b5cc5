import torch
from torch import nn

from harness import MemoryTransform, Strategy


class Blend(Strategy):
    """Keep a learnt share of each node's old memory."""

    name = "blend"

    def why_not(self, model):
        return None if model.recurrent else f"{model.name} has no recurrent memory."

    def memory_transform(self, graph, width):
        return Gate(graph, width)


class Gate(MemoryTransform):
    def __init__(self, graph, width):
        super().__init__(graph)
        self.gate = nn.Parameter(torch.ones(width))

    def forward(self, nodes, new, stored):
        return stored[nodes].lerp(new, self.gate.sigmoid())
