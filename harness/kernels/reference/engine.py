"""The operations that an engine offers, each in its plain form."""

from collections.abc import Callable

import torch
from torch import Tensor

from harness.kernels.reference import attention, neighbours, positions, recurrent, scoring
from harness.kernels.reference.attention import Neighbourhood, Rows
from harness.kernels.reference.layer import Keep, Layer, apply_layer
from harness.kernels.reference.neighbours import Queries


class Engine:
    """The reference engine: plain torch on any device. It defines what the optimised engine must compute."""

    static = False
    """Whether no shape depends on the data, so that a step reads nothing back from the device."""
    fuses_adam = False
    find_neighbours = staticmethod(neighbours.find_neighbours)
    encode_time = staticmethod(attention.encode_time)
    attend = staticmethod(attention.attend)
    apply_mail = staticmethod(recurrent.apply_mail)
    post_mail = staticmethod(recurrent.post_mail)
    last_appearances = staticmethod(positions.last_appearances)
    find = staticmethod(positions.find)
    score = staticmethod(scoring.score)
    link_loss = staticmethod(scoring.link_loss)
    tally_counts: Callable[..., Tensor] | None = None
    """A compiled form of the features whose plain form is in models/tally.py."""

    def adam(self, weights: list[Tensor], lr: float) -> torch.optim.Adam:
        return torch.optim.Adam(weights, lr, fused=self.fuses_adam or None)

    def apply_layer(self, layer: Layer, own: Rows, around: Neighbourhood, keep: Keep) -> Tensor:
        return apply_layer(layer, own, around, keep, self.attend)

    def dropout_factors(self, like: Tensor, shape: tuple[int, ...], rate: float) -> Tensor:
        """0 with probability `rate`, and otherwise 1 / (1 - rate)."""
        return like.new_empty(shape).bernoulli_(1 - rate).div_(1 - rate)

    def distinct(self, nodes: Tensor, bound: int) -> tuple[Tensor, Tensor]:
        """The distinct nodes in any order, and where each input stands among them."""
        return torch.unique(nodes, return_inverse=True)

    def shared_queries(self, queries: Queries) -> tuple[Queries, Tensor]:
        """The queries that need computing, and where each input stands among them."""
        return queries, torch.arange(len(queries.nodes), device=queries.nodes.device)
