"""MSPipe (Sheng et al., KDD 2024): steps read memory that lacks the last few batches, so that they can overlap.

Departures: no steps overlap here, so this measures only what the lag costs in accuracy, and none of the paper's gain
in time. The lag is fixed, and a late write starts from the memory as it then is. To mitigate staleness, the paper
takes the nodes with the most neighbours in common; we take the latest partners of a node's latest partners.
"""

import torch
from pydantic import NonNegativeInt
from torch import Tensor

from harness import Graph, MemoryTransform, ModelFacts, Queries, Sampling, Strategy

OWN_SHARE, QUANTILE, PARTNERS = 0.9, 0.99, 3


class MSPipe(Strategy):
    """Let memory lag behind the steps, as it does in a pipeline."""

    name = "mspipe"
    lag: NonNegativeInt | None = 2
    """The authors' script runs three steps at once, so a step's memory lacks at most two batches."""
    mitigate: bool = False
    """Blend the memory of the longest idle nodes with that of similar nodes. The authors' script has this off too."""

    def why_not(self, model: ModelFacts) -> str | None:
        if self.mitigate and not model.recurrent:
            return f"MSPipe's mitigation blends a recurrent memory, which {model.name} lacks."
        return None if model.has_memory else f"MSPipe delays memory, which {model.name} lacks."

    def caveat(self) -> str:
        return (
            "mspipe overlaps no steps, so its times lack the paper's gain, and show only what the lag costs."
        )

    def defines(self, hook: str) -> bool:
        return super().defines(hook) and (self.mitigate or hook != "memory_transform")

    def memory_transform(self, graph: Graph, width: int) -> MemoryTransform:
        return Mitigation(graph)


class Mitigation(MemoryTransform):
    """A node is stale if it has been idle for longer than 99% of the gaps between a node's events."""

    last: Tensor
    seen: Tensor
    now: Tensor
    quantiles: Tensor

    def __init__(self, graph: Graph) -> None:
        super().__init__(graph)
        self.per_node("last", dtype=torch.float64)
        self.per_node("seen", dtype=torch.bool)
        self.register_buffer("now", graph.time.new_zeros(()), persistent=False)
        # The sum of each batch's quantile, and the number of those batches. Later gaps must not count.
        self.register_buffer("quantiles", graph.time.new_zeros(2), persistent=False)

    def update(self, events: Tensor) -> None:
        ends, times = self.graph.endpoints(events), self.graph.time[events].repeat_interleave(2)
        if len(gaps := (times - self.last[ends])[self.seen[ends]]):
            self.quantiles += torch.stack([gaps.quantile(QUANTILE), gaps.new_ones(())])
        self.last.scatter_reduce_(0, ends, times, "amax")
        self.seen[ends] = True
        self.now.copy_(times[-1])

    def forward(self, nodes: Tensor, new: Tensor, stored: Tensor) -> Tensor:
        rows = self._is_stale(nodes).nonzero()[:, 0]
        similar = self._partners(self._partners(nodes[rows])).view(len(rows), PARTNERS**2)
        fresh = ~self._is_stale(similar)[..., None]
        mean = (stored[similar] * fresh).sum(dim=1) / fresh.sum(dim=1).clamp(min=1)
        blend = torch.where(fresh.any(dim=1), mean.lerp(new[rows], OWN_SHARE), new[rows])
        return new.index_copy(0, rows, blend)

    def _is_stale(self, nodes: Tensor) -> Tensor:
        return self.seen[nodes] & (self.now - self.last[nodes] > self.quantiles[0] / self.quantiles[1])

    def _partners(self, nodes: Tensor) -> Tensor:
        return self.graph.neighbours(
            Queries(nodes, self.now.repeat(len(nodes))), Sampling(PARTNERS)
        ).nodes.flatten()
