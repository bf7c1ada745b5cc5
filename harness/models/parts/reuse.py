"""How a strategy's embedding cache stands in for the recursion over neighbours."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from torch import Tensor

from harness.kernels.reference.attention import Rows
from harness.kernels.reference.neighbours import Neighbours, Queries


class RowRequest(NamedTuple):
    """The layer above `layer` needs the rows of its targets and of their neighbours."""

    layer: int
    """Whose outputs are wanted, from 1 to the model's layers - 1."""
    start: int
    end: int
    """The events being trained are [start, end)."""
    targets: Queries
    neighbours: Neighbours
    compute: Callable[[Queries], Tensor]
    """Runs `layer` on any queries. Call it once, with the targets among them."""
    exact: Callable[[Tensor, Tensor], Tensor] | None = None
    """For the harness's audit: the rows of the neighbours at (targets, slots), with no cache and no dropout."""


class Reused(NamedTuple):
    targets: Tensor
    """[targets, width], with gradients."""
    neighbours: Rows
    """`at` is [targets, neighbours]."""
    times: np.ndarray | None = None
    """The time that each row of `neighbours.table` was computed for, NaN if none. The record gets their age."""


class EmbeddingCache(ABC):
    @abstractmethod
    def rows(self, request: RowRequest) -> Reused: ...
