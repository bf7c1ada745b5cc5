"""A heuristic with nothing to train, which sees the past just as the trained models do. It is their floor."""

from typing import Annotated

from pydantic import Field
from torch import Tensor

from harness.kernels.reference.neighbours import Queries, Sampling
from harness.models.parts.base import Model, ModelFacts, Network, Pass
from harness.models.parts.graph import Graph


class Recency(Model):
    """Scores a pair by how lately it met, and how lately its destination was active. Nothing is trained."""

    name = "recency"
    neighbours: Annotated[int, Field(ge=1, le=1000)] = 10
    """How many of each node's latest events it looks at."""

    def build(self, graph: Graph) -> Network:
        return RecencyNetwork(graph, self.neighbours)

    def facts(self) -> ModelFacts:
        return ModelFacts(self.name, width=1, neighbours=self.neighbours, trains=False)


class RecencyNetwork(Network):
    def __init__(self, graph: Graph, neighbours: int) -> None:
        super().__init__(graph, width=1)
        self.sampling = Sampling(neighbours)

    def forward(self, sources: Tensor, destinations: Tensor, step: Pass) -> Tensor:
        partners, weights = self._past(sources, step)
        met = (weights * (partners == destinations[..., None])).sum(dim=-1)
        return met + self._past(destinations, step)[1].mean(dim=-1)

    def _past(self, nodes: Tensor, step: Pass) -> tuple[Tensor, Tensor]:
        """Partners and weights, [rows, events, neighbours]. Ages count events, so the unit of time is nothing to it."""
        times = self.graph.time.index_select(0, step.events).repeat(len(nodes))
        found = self.graph.neighbours(Queries(nodes.flatten(), times), self.sampling)
        shape = (*nodes.shape, -1)
        ages = (step.events[:, None] - found.events.reshape(shape)).clamp(min=1)
        return found.nodes.reshape(shape), ages.float().rsqrt() * (found.times < times[:, None]).reshape(
            shape
        )

    def embed(self, roots: Queries, step: Pass) -> Tensor:
        raise NotImplementedError("Recency scores pairs, and has no embeddings.")
