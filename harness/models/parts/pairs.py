"""Networks that score two nodes together, and have no embedding of one node alone."""

from abc import abstractmethod
from typing import NamedTuple

import torch
from torch import Tensor

from harness.errors import InputError
from harness.kernels.reference.neighbours import Queries
from harness.models.parts.base import Network, Pass
from harness.models.parts.graph import Graph


class Pairs(NamedTuple):
    """True and negative pairs alike. Every tensor is [pairs]."""

    sources: Queries
    destinations: Queries
    events: Tensor
    """The position of the event that each is asked for. All that is read must be of an earlier time."""


class PairNetwork(Network):
    """A model defines `score`. It may use `scorer`, on two vectors of `width`."""

    def __init__(self, graph: Graph, width: int = 1) -> None:
        super().__init__(graph, width)

    @abstractmethod
    def score(self, pairs: Pairs, step: Pass) -> Tensor:
        """Logits, [pairs]."""

    def embed_pairs(self, pairs: Pairs, step: Pass) -> Tensor:
        """[(source, destination), pairs, width], for a model that embeds each end in view of the other."""
        raise InputError(f"{type(self).__name__} scores pairs, and has no embeddings.")

    def shared_ends(self, pairs: Pairs) -> tuple[Queries, Tensor]:
        """The ends that need computing, and where each stands among them: [(source, destination), pairs]."""
        both = Queries(*map(torch.cat, zip(pairs.sources, pairs.destinations, strict=True)))
        roots, at = self.graph.engine.shared_queries(both)
        return roots, at.view(2, -1)

    def forward(self, sources: Tensor, destinations: Tensor, step: Pass) -> Tensor:
        return self.score(self._pairs(sources, destinations, step), step).reshape(destinations.shape)

    def embed_sources(self, step: Pass) -> Tensor:
        src, dst = (end.index_select(0, step.events)[None] for end in (self.graph.src, self.graph.dst))
        return self.embed_pairs(self._pairs(src, dst, step), step)[0]

    def _pairs(self, sources: Tensor, destinations: Tensor, step: Pass) -> Pairs:
        events = step.events.repeat(len(destinations))
        times = self.graph.time.index_select(0, events)
        src, dst = (Queries(end.expand_as(destinations).flatten(), times) for end in (sources, destinations))
        return Pairs(src, dst, events)

    def embed(self, roots: Queries, step: Pass) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} scores pairs, and has no embeddings.")
