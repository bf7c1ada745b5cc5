"""A model of the parts that release 0.1.0 made public."""

from torch import nn

from harness import AttentionStack, Network, RecurrentMemory, StackModel, TimeEncoding


class Small(StackModel):
    name = "small"
    width: int = 4
    neighbours: int = 3
    dropout: float = 0.0

    def facts(self):
        return super().facts()._replace(has_memory=True, recurrent=True, input_width=self.width, time_width=4)

    def build(self, graph):
        return SmallNetwork(graph, self)


class SmallNetwork(Network):
    def __init__(self, graph, options):
        super().__init__(graph, options.width)
        time = TimeEncoding(4, "frozen")
        self.memory = RecurrentMemory(graph, options.width, time, nn.GRUCell)
        self.stack = AttentionStack(graph, options, options.width, time)

    def embed(self, roots, step):
        return self.stack(roots, lambda queries, step: self.recall(queries, step).states, step)

    def neighbours(self, roots, layer, key):
        return self.stack.neighbours(roots, layer, key)
