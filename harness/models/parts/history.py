"""A node's latest events as a sequence of slots, oldest first."""

from typing import Annotated, NamedTuple, Self

import torch
from pydantic import Field
from torch import Tensor

from harness.kernels.reference.neighbours import Queries, Sampling
from harness.models.parts.graph import Graph

Slots = Annotated[int, Field(ge=2, le=4096)]


class History(NamedTuple):
    """Every tensor is [roots, slots]. Padding has the root as its node, event 0 and age 0."""

    nodes: Tensor
    events: Tensor
    ages: Tensor
    real: Tensor

    @classmethod
    def of(cls, graph: Graph, roots: Queries, slots: int) -> Self:
        """Padded on the right."""
        found = graph.neighbours(roots, Sampling(slots))
        real = torch.arange(slots, device=graph.device) < found.counts[:, None]
        return cls(found.nodes, found.events, roots.times[:, None] - found.times, real)

    def padded_on_the_left(self) -> "History":
        slots = self.real.shape[1]
        order = (torch.arange(slots, device=self.real.device) + self.real.sum(dim=1, keepdim=True)) % slots
        return History(*(field.gather(1, order) for field in self))

    def masked(self, values: Tensor) -> Tensor:
        """[roots, slots, width], with zeros for padding."""
        return values * self.real[..., None]
