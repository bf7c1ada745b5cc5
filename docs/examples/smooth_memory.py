import torch
from torch import nn

from harness import MemoryTransform, MemoryWrite, Representations, Strategy


class SmoothMemory(Strategy):
    """After PRES (Su et al., 2024): penalise how far memory turns in an update, and blend in a forecast."""

    name = "smooth-memory"
    beta: float = 0.1

    def why_not(self, model):
        return None if model.recurrent else f"{model.name} has no recurrent memory."

    def representation_loss(self, computed: Representations) -> torch.Tensor:
        stored = computed.stored_memory  # [(source, destination), events, width]
        turn = 1 - torch.cosine_similarity(stored, computed.updated_memory, dim=2)
        has_memory = stored.any(dim=2)
        return self.beta * (turn * has_memory).mean(dim=0)

    def memory_transform(self, graph, width):
        return Forecast(graph, width)


class Forecast(MemoryTransform):
    """Expect a node's memory to move as it did on average in its earlier updates."""

    def __init__(self, graph, width):
        super().__init__(graph)
        self.trust = nn.Parameter(torch.tensor(2.0))
        self.per_node("mean_change", width)
        self.per_node("writes", 1)

    def forward(self, nodes, new, stored):
        return (stored[nodes] + self.mean_change[nodes]).lerp(new, self.trust.sigmoid())

    def after_write(self, write: MemoryWrite) -> None:
        nodes = write.nodes
        self.writes[nodes] += 1
        self.mean_change[nodes] += (write.after - write.before - self.mean_change[nodes]) / self.writes[nodes]
