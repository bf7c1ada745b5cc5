"""EdgeBank (Poursafaei et al., 2022): a pair is predicted if it has occurred."""

from typing import Annotated

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from harness.models.parts.base import Model, ModelFacts, Network, Pass
from harness.models.parts.graph import Graph
from harness.models.parts.pairs import PairNetwork, Pairs


class EdgeBank(Model):
    """Predicts the pairs that occurred before the batch. Nothing is trained."""

    name = "edgebank"
    window: Annotated[float, Field(gt=0, le=1)] = 1.0
    """The share of the history that it keeps: 1 is unlimited, and the published window is 0.15."""
    span: Annotated[float, Field(gt=0, le=1)] | None = None
    """Keep only a stretch of time that is this share of the training period. TGB's is 0.15."""

    def build(self, graph: Graph) -> Network:
        return Bank(graph, self.window, self.span)

    def facts(self) -> ModelFacts:
        return ModelFacts(self.name, width=1, trains=False)


class Bank(PairNetwork):
    duration: Tensor

    def __init__(self, graph: Graph, window: float, span: float | None) -> None:
        super().__init__(graph)
        stream, self.window = graph.stream, window
        self.pairs, self.pair_of = np.unique(stream.src * graph.num_nodes + stream.dst, return_inverse=True)
        self.history = np.empty(len(stream))
        # It travels with the weights, since only training's graph ends where training does.
        duration = torch.tensor(span * stream.time[-1] if span else np.inf, dtype=torch.float64)
        self.register_buffer("duration", duration, persistent=bool(span))
        self.forget()

    def forget(self) -> None:
        self.last_seen = np.full(len(self.pairs), -np.inf)
        self.remembered = 0

    def remember(self, step: Pass, report: bool = False) -> None:
        events = step.events.cpu().numpy()
        times = self.graph.stream.time[events]
        np.maximum.at(self.last_seen, self.pair_of[events], times)
        self.history[self.remembered : self.remembered + len(times)] = times
        self.remembered += len(times)

    def score(self, pairs: Pairs, step: Pass) -> Tensor:
        asked = (pairs.sources.nodes * self.graph.num_nodes + pairs.destinations.nodes).cpu().numpy()
        at = np.searchsorted(self.pairs, asked).clip(max=len(self.pairs) - 1)
        seen = self.history[: self.remembered]
        since = (
            max(seen[int((1 - self.window) * len(seen))], seen[-1] - self.duration.item()) if len(seen) else 0
        )
        return torch.as_tensor((self.pairs[at] == asked) & (self.last_seen[at] >= since), dtype=torch.float32)
