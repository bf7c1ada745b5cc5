"""Orca as a strategy: a cache per lower layer, under any batching rule.

Unlike the published method it is causal by default: a neighbour reads only rows from strictly earlier times.
"""

from collections.abc import Mapping
from dataclasses import replace
from itertools import accumulate
from typing import Any

import numpy as np
import torch

from harness import Context, EmbeddingCache, Epoch, Queries, Reused, RowRequest

from .layers import Budgeted, Counts, LayerCache, Unlimited
from .mrd import Mrd
from .options import OrcaOptions
from .policies import Lru, TwoQueues
from .renewed import Renewed
from .split import split_budget

REHEARSED_BATCHES = 48


class Orca(OrcaOptions, EmbeddingCache):
    """Read neighbours' lower-layer embeddings from a cache in place of recomputing them."""

    name = "orca"

    def prepare(self, context: Context) -> None:
        self._context, self._widths = context, context.model.layer_widths[:-1]
        self._capacities = None if self.budget is None else [self.budget] * len(self._widths)
        self._counts = [Counts() for _ in self._widths]
        self._layers: list[LayerCache] = []

    def begin_epoch(self, epoch: Epoch) -> None:
        self._epoch = epoch
        for layer in self._layers:
            layer.begin_epoch(epoch)

    def embedding_cache(self) -> EmbeddingCache:
        return self

    def rows(self, request: RowRequest) -> Reused:
        """Tables are made at the first request, since a byte budget's split depends on the batch size."""
        if not self._layers:
            self._make_tables(request.end - request.start)
        return self._layers[request.layer - 1].rows(request)

    def save_state(self) -> dict[str, Any]:
        return {"_capacities": self._capacities, "_counts": self._counts}

    def metrics(self) -> Mapping[str, Any]:
        found = {
            "hit_ratio": sum(c.hits for c in self._counts) / max(sum(c.needs for c in self._counts), 1),
            "hit_ratio_by_layer": [c.hits / max(c.needs, 1) for c in self._counts],
            "rows_by_layer": [layer.table.capacity for layer in self._layers],
            "cache_bytes": sum(layer.table.rows.nbytes for layer in self._layers),
        }
        if self.recount:
            found["hit_ratio_without_negatives"] = self._hit_ratio_without_negatives()
        return found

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
        if self._capacities is None and self.memory is not None:
            sizes = [4 * width for width in self._widths]
            self._capacities = split_budget(
                self.memory, sizes, self.miss_costs(), lambda i, n: self._rehearse(i, n, batch)
            )
        for index, (width, counts) in enumerate(zip(self._widths, self._counts, strict=True)):
            if self.renew:
                self._layers.append(Renewed(self._context, width, counts, self.renew))
            elif self._capacities is None:
                self._layers.append(Unlimited(self._context, width, self.causal, counts))
            else:
                self._layers.append(
                    self._budgeted(index, self._capacities[index], width, counts, self.lookahead)
                )
        self.begin_epoch(self._epoch)

    def _budgeted(self, index: int, capacity: int, width: int, counts: Counts, lookahead: int) -> Budgeted:
        context = self._context
        recency = {"lru": Lru, "2q": TwoQueues}.get(self.policy)
        policy = (
            recency(context.events.num_nodes) if recency else Mrd(context, index + 1, lookahead, self.causal)
        )
        return Budgeted(context, width, self.causal, counts, capacity, policy)

    def _rehearse(self, index: int, capacity: int, batch: int) -> int:
        """A layer's hits over some batches from the middle of the epoch, with rows of no width."""
        span = REHEARSED_BATCHES * batch
        layer = self._budgeted(index, capacity, 0, Counts(), 2 * span)
        return self._dry_run(layer, index, self._epoch, batch, span).hits

    def _hit_ratio_without_negatives(self) -> float | None:
        """Of the top table, over an epoch in which no negative is planned, read or computed."""
        if not self._layers:
            return None
        events, top = self._context.events, len(self._layers) - 1
        layer = self._budgeted(top, self._layers[top].table.capacity, 0, Counts(), self.lookahead)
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
