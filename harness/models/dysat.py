"""DySAT (Sankar et al., 2020) in TGL's form: attention within time windows, and an RNN across them.

It has no time encoding, so on a stream with no features it would have no input. Each node then gets
a random vector, which is frozen and the same in every run.
"""

from typing import Annotated, Any

import numpy as np
import torch
from pydantic import Field, PositiveFloat
from torch import Tensor, nn

from harness.kernels.reference.neighbours import Queries
from harness.models.parts.base import ModelFacts, Network, Pass
from harness.models.parts.features import Features
from harness.models.parts.graph import Graph
from harness.models.parts.stack import AttentionStack, StackModel
from harness.models.parts.time_encoding import TimeEncoding

WINDOWS_IN_TRAINING = 190
"""On Wikipedia this gives about the 10,000 s that TGL uses."""


class DySAT(StackModel):
    """Attention within each of a few time windows, and an RNN across them."""

    name = "dysat"
    windows: Annotated[int, Field(ge=1, le=32)] = 3
    window: PositiveFloat | None = None
    """Its length in the stream's time unit; by default 1/190 of the training period."""

    def build(self, graph: Graph) -> Network:
        return DySATNetwork(graph, self)

    def facts(self) -> ModelFacts:
        # A row depends on its window, so no one table per layer could serve it.
        facts = super().facts()
        return facts._replace(layer_widths=(), rows_per_root=facts.rows_per_root * self.windows)


class DySATNetwork(Network):
    def __init__(self, graph: Graph, options: DySAT) -> None:
        super().__init__(graph, options.width)
        self.inputs = graph.node_features
        if graph.node_width == 0 and graph.edge_width > 0:
            self.inputs = Features(
                np.ones((graph.num_nodes, 1), np.float32), graph.device
            )  # a query needs an input
        elif graph.node_width == 0:
            vectors = torch.randn(graph.num_nodes, options.width, generator=torch.Generator().manual_seed(0))
            self.inputs = Features(vectors.numpy(), graph.device)
        no_time = TimeEncoding(0, "frozen")
        self.stacks = nn.ModuleList(
            AttentionStack(graph, options, self.inputs.width, no_time, uniform=True)
            for _ in range(options.windows)
        )
        self.across = nn.RNNCell(options.width, options.width)
        self.set_extra_state(options.window or float(graph.stream.time[-1]) / WINDOWS_IN_TRAINING)

    def embed(self, roots: Queries, step: Pass) -> Tensor:
        state = None
        for back, stack in reversed(list(enumerate(self.stacks))):
            earlier = Queries(roots.nodes, roots.times - back * self.window)
            state = self.across(
                stack(earlier, lambda read, _: self.graph.rows_of(self.inputs, read.nodes), step), state
            )
        assert state is not None
        return state

    # The window travels with the weights, so that evaluation uses the one that training did.
    def get_extra_state(self) -> float:
        return self.window

    def set_extra_state(self, state: Any) -> None:
        self.window = float(state)
        for stack in self.stacks:
            stack.window = self.window  # type: ignore[assignment]
