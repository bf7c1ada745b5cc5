"""Networks that score two nodes together, and have no embedding of one node alone."""

from abc import abstractmethod
from typing import NamedTuple

from torch import Tensor

from harness.kernels.reference.neighbours import Queries
from harness.models.parts.base import Network, Pass
from harness.models.parts.graph import Graph


class Pairs(NamedTuple):
    """True and negative pairs alike. Every tensor is [pairs]."""

    sources: Queries
    destinations: Queries
    events: Tensor
    """The position of the event that each is asked for. All that is read must come before it."""


class PairNetwork(Network):
    """A model defines `score`. It may use `scorer`, on two vectors of `width`."""

    def __init__(self, graph: Graph, width: int = 1) -> None:
        super().__init__(graph, width)

    @abstractmethod
    def score(self, pairs: Pairs, step: Pass) -> Tensor:
        """Logits, [pairs]."""

    def forward(self, sources: Tensor, destinations: Tensor, step: Pass) -> Tensor:
        events = step.events.repeat(len(destinations))
        times = self.graph.time.index_select(0, events)
        src, dst = (Queries(end.expand_as(destinations).flatten(), times) for end in (sources, destinations))
        return self.score(Pairs(src, dst, events), step).reshape(destinations.shape)

    def embed(self, roots: Queries, step: Pass) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} scores pairs, and has no embeddings.")
