"""The caches of all lower layers, and their share of the budget."""

from dataclasses import replace
from itertools import accumulate
from typing import Any

import numpy as np
import torch

from harness import Context, EmbeddingCache, Epoch, Queries, Reused, RowRequest

from .layers import Budgeted, Counts, LayerCache, Unlimited
from .mrd import Mrd
from .policies import Lru, TwoQueues
from .renewed import Renewed
from .split import split_budget

REHEARSED_BATCHES = 48


class StackCache(EmbeddingCache):
    """Tables are made at the first request, since a byte budget's split depends on the batch size."""

    def __init__(
        self,
        context: Context,
        budget: int | None,
        memory: int | None,
        policy: str,
        lookahead: int,
        causal: bool,
        renew: float | None = None,
    ) -> None:
        self._renew = renew
        self._context, self._memory, self._policy, self._lookahead, self._causal = (
            context,
            memory,
            policy,
            lookahead,
            causal,
        )
        self._widths = context.model.layer_widths[:-1]
        self.capacities = None if budget is None else [budget] * len(self._widths)
        self.counts = [Counts() for _ in self._widths]
        self.layers: list[LayerCache] = []

    def begin_epoch(self, epoch: Epoch) -> None:
        self._epoch = epoch
        for layer in self.layers:
            layer.begin_epoch(epoch)

    def rows(self, request: RowRequest) -> Reused:
        if not self.layers:
            self._make_tables(request.end - request.start)
        return self.layers[request.layer - 1].rows(request)

    def metrics(self) -> dict[str, Any]:
        return {
            "hit_ratio": sum(c.hits for c in self.counts) / max(sum(c.needs for c in self.counts), 1),
            "hit_ratio_by_layer": [c.hits / max(c.needs, 1) for c in self.counts],
            "rows_by_layer": [layer.table.capacity for layer in self.layers],
            "cache_bytes": sum(layer.table.rows.nbytes for layer in self.layers),
        }

    def miss_costs(self) -> list[int]:
        """Roughly the multiplications to recompute a row of each layer, from the bottom up."""
        model, edges = self._context.model, self._context.events.edge_features.shape[1]
        below = (model.input_width, *self._widths)
        return list(
            accumulate(
                w * (w + b + edges + model.time_width) for b, w in zip(below, self._widths, strict=False)
            )
        )

    def _make_tables(self, batch: int) -> None:
        self._batch = batch
        if self.capacities is None and self._memory is not None:
            sizes = [4 * width for width in self._widths]
            self.capacities = split_budget(
                self._memory, sizes, self.miss_costs(), lambda i, n: self._rehearse(i, n, batch)
            )
        for index, (width, counts) in enumerate(zip(self._widths, self.counts, strict=True)):
            if self._renew:
                self.layers.append(Renewed(self._context, width, counts, self._renew))
            elif self.capacities is None:
                self.layers.append(Unlimited(self._context, width, self._causal, counts))
            else:
                self.layers.append(
                    self._budgeted(index, self.capacities[index], width, counts, self._lookahead)
                )
        self.begin_epoch(self._epoch)

    def _budgeted(self, index: int, capacity: int, width: int, counts: Counts, lookahead: int) -> Budgeted:
        context = self._context
        recency = {"lru": Lru, "2q": TwoQueues}.get(self._policy)
        policy = (
            recency(context.events.num_nodes) if recency else Mrd(context, index + 1, lookahead, self._causal)
        )
        return Budgeted(context, width, self._causal, counts, capacity, policy)

    def _rehearse(self, index: int, capacity: int, batch: int) -> int:
        """A layer's hits over some batches from the middle of the epoch, with rows of no width."""
        span = REHEARSED_BATCHES * batch
        layer = self._budgeted(index, capacity, 0, Counts(), 2 * span)
        return self._dry_run(layer, index, self._epoch, batch, span).hits

    def hit_ratio_without_negatives(self) -> float | None:
        """Of the top table, over an epoch in which no negative is planned, read or computed."""
        if not self.layers:
            return None
        events, top = self._context.events, len(self.layers) - 1
        layer = self._budgeted(top, self.layers[top].table.capacity, 0, Counts(), self._lookahead)
        # A negative that repeats its event's destination adds no node to a batch.
        counts = self._dry_run(
            layer, top, replace(self._epoch, negatives=events.dst), self._batch, len(events)
        )
        return counts.hits / max(counts.needs, 1)

    def _dry_run(self, layer: Budgeted, index: int, epoch: Epoch, batch: int, span: int) -> Counts:
        events, device = self._context.events, self._context.device
        layer.begin_epoch(epoch)
        first = max(0, (len(events) - span) // 2)
        for start in range(first, min(first + span, len(events)), batch):
            part = slice(start, min(start + batch, len(events)))
            nodes = np.concatenate([events.src[part], events.dst[part], epoch.negatives[part]])
            roots = Queries(
                *(torch.as_tensor(a, device=device) for a in (nodes, np.tile(events.time[part], 3)))
            )
            found = epoch.neighbours(roots, index + 2)
            layer.rows(RowRequest(index + 1, part.start, part.stop, roots, found, _no_rows))
        return layer.counts


def _no_rows(queries: Queries) -> torch.Tensor:
    return torch.empty(len(queries.nodes), 0, device=queries.nodes.device)
