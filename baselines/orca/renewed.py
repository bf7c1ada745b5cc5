"""`renew`, which is ours and not the paper's: a row serves while it tells how recently its node was active."""

import numpy as np
import torch
from numba import njit

from harness import Context, Queries, Reused, RowRequest, Rows

from .layers import NOBODY, Counts, LayerCache, arrays_of
from .reads import newest


class Renewed(LayerCache):
    """A row is recomputed, at its reader's time, once its node has acted again or been idle `growth` times as long."""

    def __init__(self, context: Context, width: int, counts: Counts, growth: float) -> None:
        events = context.events
        super().__init__(context, width, True, counts, events.num_nodes)
        ends = np.stack([events.src, events.dst], axis=1).ravel()
        self._active_at = events.time[np.argsort(ends, kind="stable") // 2]
        self._starts = np.concatenate([[0], np.bincount(ends, minlength=events.num_nodes).cumsum()])
        self._growth = growth

    def rows(self, request: RowRequest) -> Reused:
        table, (own_nodes, own_times, neighbours, counts) = self.table, arrays_of(request)
        history, held = (self._starts, self._active_at), (table.slot_of, table.times)
        at, nodes, times, stored = _sweep(
            own_times, neighbours, counts, history, held, self._growth, self._latest
        )
        self.counts.needs += len(nodes)
        self.counts.hits += int(stored.sum())
        hits, renewed, targets = np.flatnonzero(stored), np.flatnonzero(~stored), len(own_nodes)
        wanted = np.concatenate([own_nodes, nodes[renewed]]), np.concatenate([own_times, times[renewed]])
        computed = request.compute(Queries(*map(self._tensor, wanted)))
        rows = torch.cat([table.get(table.slot_of[nodes[hits]]), computed[targets:]])
        order = np.concatenate([hits, renewed])
        nodes, times = nodes[order], times[order]
        kept = len(hits) + newest(nodes[len(hits) :], times[len(hits) :], self._latest)
        table.put(nodes[kept], times[kept], rows.detach().index_select(0, self._tensor(kept)), NOBODY)
        if not len(order):
            return Reused(computed[:targets], Rows(computed.detach(), self._tensor(at)))
        return Reused(computed[:targets], Rows(rows, self._tensor(np.argsort(order)[at])), times)


@njit(cache=True)
def _sweep(
    readers_at: np.ndarray,
    neighbours: np.ndarray,
    counts: np.ndarray,
    history: tuple[np.ndarray, np.ndarray],
    held: tuple[np.ndarray, np.ndarray],
    growth: float,
    latest: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The row that each neighbour reads; and each row's node, its time and whether the table has it."""
    (starts, active_at), (slot_of, held_at), size = history, held, neighbours.size
    at, rows = np.zeros(neighbours.shape, np.int64), 0
    nodes, times, stored = np.empty(size, np.int64), np.empty(size), np.empty(size, np.bool_)
    for reader in np.argsort(readers_at, kind="stable"):
        now = readers_at[reader]
        for slot in range(counts[reader]):
            node = neighbours[reader, slot]
            own = active_at[starts[node] : starts[node + 1]]
            last, row = own[np.searchsorted(own, now) - 1], latest[node]
            made = times[row] if row >= 0 else held_at[slot_of[node]] if slot_of[node] >= 0 else last
            serves = made > last and now - last <= growth * (made - last)
            if row < 0 or not serves:
                nodes[rows], times[rows], stored[rows] = node, made if serves else now, serves
                latest[node], rows = rows, rows + 1
            at[reader, slot] = latest[node]
    latest[nodes[:rows]] = -1
    return at, nodes[:rows], times[:rows], stored[:rows]
