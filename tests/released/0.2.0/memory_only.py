from torch import nn

from harness import Model, ModelFacts, Network, RecurrentMemory, TimeEncoding


class MemoryOnly(Model):
    """A node's embedding is its GRU memory."""

    name = "memory-only"
    width: int = 100

    def facts(self):
        return ModelFacts(self.name, self.width, has_memory=True, recurrent=True)

    def build(self, graph):
        return MemoryOnlyNetwork(graph, self.width)


class MemoryOnlyNetwork(Network):
    def __init__(self, graph, width):
        super().__init__(graph, width)
        self.memory = RecurrentMemory(graph, width, TimeEncoding(100, "frozen"), nn.GRUCell)

    def embed(self, roots, step):
        return self.recall(roots, step).states.gather()
