"""The heuristic baseline: it has nothing to train, and sees the past just as the trained models do."""

from typing import Annotated, Literal

import torch
from pydantic import Field
from torch import Tensor

from harness.kernels.reference.event_lists import EventLists
from harness.kernels.reference.neighbours import Queries, Sampling
from harness.models.parts.base import Model, ModelFacts, Network, Pass
from harness.models.parts.graph import Graph
from harness.models.parts.pairs import PairNetwork, Pairs


class Recency(Model):
    """Scores a pair by how lately it met, and how lately its destination was active. Nothing is trained."""

    name = "recency"
    neighbours: Annotated[int, Field(ge=1, le=1000)] | Literal["all"] = 10
    """How many of each node's latest events it looks at. With `all`, the pair's last event ranks it, and the
    destination's last breaks ties."""

    def build(self, graph: Graph) -> Network:
        return LastMet(graph) if self.neighbours == "all" else RecencyNetwork(graph, self.neighbours)

    def facts(self) -> ModelFacts:
        neighbours = 1 if self.neighbours == "all" else self.neighbours
        return ModelFacts(self.name, width=1, neighbours=neighbours, trains=False)


class RecencyNetwork(PairNetwork):
    def __init__(self, graph: Graph, neighbours: int) -> None:
        super().__init__(graph)
        self.sampling = Sampling(neighbours)

    def score(self, pairs: Pairs, step: Pass) -> Tensor:
        partners, weights = self._past(pairs.sources)
        met = (weights * (partners == pairs.destinations.nodes[:, None])).sum(dim=1)
        return met + self._past(pairs.destinations)[1].mean(dim=1)

    def _past(self, ends: Queries) -> tuple[Tensor, Tensor]:
        """Partners and weights, [pairs, neighbours]. Ages count events, so the unit of time is nothing to it."""
        found = self.graph.neighbours(ends, self.sampling)
        ages = (torch.searchsorted(self.graph.time, ends.times)[:, None] - found.events).clamp(min=1)
        return found.nodes, ages.float().rsqrt() * (found.times < ends.times[:, None])


class LastMet(PairNetwork):
    """Local and then global recency (Cornell et al., 2025), over all directed events strictly before the query."""

    NEVER = 2**25
    """Ages count events, and this one stands for all that are longer. Two of them fit in one float64."""

    def __init__(self, graph: Graph) -> None:
        super().__init__(graph)
        events, sizes = torch.arange(len(graph.src), device=graph.device), (graph.num_nodes, len(graph.src))
        self.by_pair = EventLists(events, graph.src, graph.dst, *sizes)
        self.by_destination = EventLists(events, graph.dst, 0, *sizes)

    def score(self, pairs: Pairs, step: Pass) -> Tensor:
        time, destinations = self.graph.time, pairs.destinations.nodes
        before = torch.searchsorted(time, pairs.sources.times)

        def age(last: Tensor) -> Tensor:
            moment = torch.searchsorted(time, time[last])
            return torch.where(last < 0, self.NEVER, before - moment).clamp(max=self.NEVER).double()

        met = self.by_pair.before(before, pairs.sources.nodes, destinations).latest()
        return -age(met) - age(self.by_destination.before(before, destinations).latest()) / (2 * self.NEVER)
