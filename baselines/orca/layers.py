"""One layer's cache, without a budget and with one."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from harness import Context, EmbeddingCache, Epoch, Queries, Reused, RowRequest, Rows

from .policies import Candidates, Policy
from .reads import Reads, newest, resolve
from .table import RowTable

NOBODY = np.empty(0, np.int64)


@dataclass
class Counts:
    """Distinct nodes per batch: those read before they are written, and those of them found in the table."""

    needs: int = 0
    hits: int = 0


class LayerCache(EmbeddingCache):
    def __init__(self, context: Context, width: int, causal: bool, counts: Counts, capacity: int) -> None:
        self._time, self._causal, self.counts = context.events.time, causal, counts
        self._device = context.device
        self.table = RowTable(context.events.num_nodes, capacity, width, context.device)
        self._latest = np.full(context.events.num_nodes, -1, np.int32)

    def begin_epoch(self, epoch: Epoch) -> None:
        self.table.clear()

    def _pull(
        self, nodes: np.ndarray, times: np.ndarray, neighbours: np.ndarray, counts: np.ndarray
    ) -> tuple[Reads, Tensor, np.ndarray]:
        """Return a batch's reads, and the rows that they need with their times. A miss gives zeros and NaN."""
        order = np.argsort(times, kind="stable")
        reads = Reads(*resolve(order, nodes, times, neighbours, counts, self._latest, self._causal))
        table = self.table
        slots = table.slot_of[reads.needed]
        hits = np.flatnonzero(slots >= 0)
        if self._causal:
            hits = hits[table.times[slots[hits]] < reads.needed_at[hits]]
        self.counts.needs += len(slots)
        self.counts.hits += len(hits)
        rows, row_times = table.rows.new_zeros(len(slots), table.rows.shape[1]), np.full(len(slots), np.nan)
        row_times[hits] = table.times[slots[hits]]
        return reads, rows.index_copy_(0, self._tensor(hits), table.get(slots[hits])), row_times

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=self._device)


def arrays_of(request: RowRequest) -> list[np.ndarray]:
    return [t.cpu().numpy() for t in (*request.targets, request.neighbours.nodes, request.neighbours.counts)]


class Unlimited(LayerCache):
    """Every node's latest row is kept, and a miss reads zeros (the paper's Orca-P).

    Rows that tie with the next batch's first event wait outside the table, which until time moves on
    must still serve the rows before them. So what a neighbour reads does not depend on batch sizes.
    """

    def __init__(self, context: Context, width: int, causal: bool, counts: Counts) -> None:
        super().__init__(context, width, causal, counts, context.events.num_nodes)

    def begin_epoch(self, epoch: Epoch) -> None:
        self.table.clear()
        self._waiting = (NOBODY, np.empty(0), self.table.rows[:0])

    def rows(self, request: RowRequest) -> Reused:
        waiting_nodes, waiting_times, waiting_rows = self._waiting
        nodes, times, neighbours, counts = arrays_of(request)
        nodes, times = np.concatenate([nodes, waiting_nodes]), np.concatenate([times, waiting_times])
        reads, pulled, pulled_times = self._pull(nodes, times, neighbours, counts)
        own = request.compute(request.targets)
        rows = torch.cat([own.detach(), waiting_rows, pulled])

        def latest_of(chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray, Tensor]:
            kept = np.flatnonzero(chosen)[newest(nodes[chosen], times[chosen], self._latest)]
            return nodes[kept], times[kept], rows.index_select(0, self._tensor(kept))

        past = times < (self._time[request.end] if self._causal and request.end < len(self._time) else np.inf)
        self.table.put(*latest_of(past), evicted=NOBODY)
        self._waiting = latest_of(~past)
        return Reused(own, Rows(rows, self._tensor(reads.at)), np.concatenate([times, pulled_times]))


class Budgeted(LayerCache):
    """The policy's best rows are kept, and a miss is recomputed once (the paper's Orca-R)."""

    def __init__(
        self, context: Context, width: int, causal: bool, counts: Counts, capacity: int, policy: Policy
    ) -> None:
        super().__init__(context, width, causal, counts, capacity)
        self._policy = policy

    def begin_epoch(self, epoch: Epoch) -> None:
        self.table.clear()
        self._policy.begin_epoch(epoch)

    def rows(self, request: RowRequest) -> Reused:
        nodes, times, neighbours, counts = arrays_of(request)
        reads, pulled, pulled_times = self._pull(nodes, times, neighbours, counts)
        targets, missed = len(nodes), np.flatnonzero(np.isnan(pulled_times))
        pulled_times[missed] = reads.needed_at[missed]
        row_times = np.concatenate([times, pulled_times])
        nodes = np.concatenate([nodes, reads.needed[missed]])
        times = np.concatenate([times, pulled_times[missed]])
        computed = request.compute(Queries(self._tensor(nodes), self._tensor(times)))
        rows = computed.detach()
        pulled.index_copy_(0, self._tensor(missed), rows[targets:])
        if self.table.capacity and request.end < len(self._time):
            self._admit(nodes, times, rows, reads.needed, request)
        return Reused(
            computed[:targets], Rows(torch.cat([rows[:targets], pulled]), self._tensor(reads.at)), row_times
        )

    def _admit(
        self, nodes: np.ndarray, times: np.ndarray, rows: Tensor, read: np.ndarray, request: RowRequest
    ) -> None:
        table, fresh = self.table, newest(nodes, times, self._latest)
        # The spare last place takes the -1 of nodes that have no slot.
        replaced, was_read = np.zeros((2, table.used + 1), bool)
        replaced[table.slot_of[nodes[fresh]]] = was_read[table.slot_of[read]] = True
        old = np.flatnonzero(~replaced[:-1])
        everyone = np.concatenate([table.nodes[old], nodes[fresh]])
        candidates = Candidates(
            nodes=everyone,
            times=np.concatenate([table.times[old], times[fresh]]),
            held=table.slot_of[everyone] >= 0,
            used=np.concatenate([was_read[old], np.ones(len(fresh), bool)]),
            start=request.start,
            end=request.end,
        )
        kept = np.zeros(len(everyone), bool)
        kept[self._policy.order(candidates, table.capacity)[: table.capacity]] = True
        fresh = fresh[kept[len(old) :]]
        table.put(
            nodes[fresh],
            times[fresh],
            rows.index_select(0, self._tensor(fresh)),
            everyone[candidates.held & ~kept],
        )
