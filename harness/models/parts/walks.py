"""TPNet's state: random projections of the counts of temporal walks, of one to three steps, from each node."""

import math

import numpy as np
import torch
from torch import Tensor

from harness.models.parts.graph import Graph
from harness.models.parts.state import State

LEVELS = 4
"""A random vector, and its sums over walks of each length."""


class Walks(State):
    """Level l fades as exp(-decay · l · time). A row is faded when it is read, from the time of its last write.

    Row 0 is that of padding, and node n has row n + 1. No walk takes two events of one batch.
    """

    rows: Tensor
    written: Tensor
    now: Tensor

    def __init__(self, graph: Graph, dimensions: int, decay: float) -> None:
        super().__init__(graph)
        self.decay, count = decay / graph.time_unit, graph.num_nodes + 1
        self.register_buffer("rows", torch.zeros(count, LEVELS, dimensions), persistent=False)
        self.register_buffer("written", torch.zeros(count, dtype=torch.float64), persistent=False)
        self.register_buffer("now", torch.zeros((), dtype=torch.float64), persistent=False)

    def reset(self) -> None:
        """Each epoch draws new vectors. Evaluation has the same ones in every run, however many nodes there are."""
        super().reset()
        rng = np.random.default_rng(int(torch.randint(2**32, ())) if self.training else 0)
        count, _, dimensions = self.rows.shape
        drawn = rng.standard_normal((count, dimensions), np.float32) / math.sqrt(dimensions)
        self.rows[:, 0] = torch.from_numpy(drawn)

    def read(self, rows: Tensor) -> Tensor:
        """[rows, levels, dimensions], as of the last event that was taken in."""
        idle = self.now - self.written.index_select(0, rows)
        fading = (-self.decay * idle[:, None] * torch.arange(LEVELS, device=rows.device)).exp().float()
        return self.rows.index_select(0, rows) * fading[..., None]

    def update(self, events: Tensor) -> None:
        times = self.graph.time.index_select(0, events)
        self.now.copy_(times[-1])
        touched, at = torch.unique(self.graph.endpoints(events) + 1, return_inverse=True)
        rows, partners = self.read(touched), at.view(-1, 2).flip(1).flatten()
        weights = (self.decay * (times - self.now)).exp().float().repeat_interleave(2)
        rows[:, 1:].index_add_(0, at, rows[partners, :-1] * weights[:, None, None])
        self.rows[touched], self.written[touched] = rows, self.now

    def products(self, first: Tensor, second: Tensor) -> Tensor:
        """[pairs, 64]: ln(1 + ·) of the positive inner products among the eight vectors of two rows."""
        distinct, at = self.graph.distinct(torch.cat([first, second]), len(self.rows))
        rows, (a, b) = self.read(distinct), at.chunk(2)
        own, across = rows @ rows.mT, rows.index_select(0, a) @ rows.index_select(0, b).mT
        upper, lower = torch.cat([own[a], across], dim=2), torch.cat([across.mT, own[b]], dim=2)
        return torch.cat([upper, lower], dim=1).flatten(1).relu_().log1p_()
