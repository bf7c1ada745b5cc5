"""A heuristic with nothing to train, which sees the past just as the trained models do. It is their floor."""

from typing import Annotated

from pydantic import Field
from torch import Tensor

from harness.kernels.reference.neighbours import Queries, Sampling
from harness.models.parts.base import Model, ModelFacts, Network, Pass
from harness.models.parts.graph import Graph
from harness.models.parts.pairs import PairNetwork, Pairs


class Recency(Model):
    """Scores a pair by how lately it met, and how lately its destination was active. Nothing is trained."""

    name = "recency"
    neighbours: Annotated[int, Field(ge=1, le=1000)] = 10
    """How many of each node's latest events it looks at."""

    def build(self, graph: Graph) -> Network:
        return RecencyNetwork(graph, self.neighbours)

    def facts(self) -> ModelFacts:
        return ModelFacts(self.name, width=1, neighbours=self.neighbours, trains=False)


class RecencyNetwork(PairNetwork):
    def __init__(self, graph: Graph, neighbours: int) -> None:
        super().__init__(graph)
        self.sampling = Sampling(neighbours)

    def score(self, pairs: Pairs, step: Pass) -> Tensor:
        partners, weights = self._past(pairs.sources, pairs.events)
        met = (weights * (partners == pairs.destinations.nodes[:, None])).sum(dim=1)
        return met + self._past(pairs.destinations, pairs.events)[1].mean(dim=1)

    def _past(self, ends: Queries, events: Tensor) -> tuple[Tensor, Tensor]:
        """Partners and weights, [pairs, neighbours]. Ages count events, so the unit of time is nothing to it."""
        found = self.graph.neighbours(ends, self.sampling)
        ages = (events[:, None] - found.events).clamp(min=1)
        return found.nodes, ages.float().rsqrt() * (found.times < ends.times[:, None])
