"""MRD: keep the rows whose next use is nearest, by looking ahead in the training events.

It counts in events and takes later batches to be as long as the current one. That is exact under fixed
batches, and an estimate under a cutting rule that depends on feedback.
"""

import numpy as np
import torch

from harness import Context, Epoch, Queries

from .policies import Candidates, Policy

NEVER = np.iinfo(np.int64).max


class Accesses:
    """The positions at which each node is accessed, within the events [start, end)."""

    def __init__(
        self, nodes: np.ndarray, positions: np.ndarray, start: int, end: int, num_nodes: int
    ) -> None:
        self._start, self._span = start, end - start + 1
        self._keys = np.append(np.sort(nodes * self._span + (positions - start)), NEVER)
        self._next = np.full(num_nodes, -1)

    def next(self, nodes: np.ndarray, position: int) -> np.ndarray:
        """Each node's first access from `position` on, or NEVER. Positions only rise, so most answers still hold."""
        passed = nodes[self._next[nodes] < position]
        found = self._keys[np.searchsorted(self._keys, passed * self._span + (position - self._start))]
        self._next[passed] = np.where(found // self._span == passed, found % self._span + self._start, NEVER)
        return self._next[nodes]


class Mrd(Policy):
    def __init__(self, context: Context, layer: int, lookahead: int, causal: bool) -> None:
        self._events, self._device = context.events, context.device
        self._layer, self._lookahead, self._causal = layer, lookahead, causal

    def begin_epoch(self, epoch: Epoch) -> None:
        """Negatives change each epoch, and the plan with them."""
        self._epoch, self._replan_at = epoch, 0

    def order(self, candidates: Candidates, capacity: int) -> np.ndarray:
        """By the next event that needs each row; last if a write comes first, or nothing does."""
        nodes, times, _, _, start, end = candidates
        if end >= self._replan_at:
            self._plan(end)
        read, write = self._reads.next(nodes, end), self._writes.next(nodes, end)
        read_batch, write_batch = (read - end) // (end - start), (write - end) // (end - start)
        needed = read_batch < write_batch
        if self._causal:
            read_time, write_time = (
                self._events.time.take(position, mode="clip") for position in (read, write)
            )
            needed = (needed | ((read_batch == write_batch) & (read_time <= write_time))) & (
                times < read_time
            )
        return np.argsort(np.where(needed, read, NEVER), kind="stable")

    def _plan(self, start: int) -> None:
        events = self._events
        end = min(start + self._lookahead, len(events))
        self._replan_at = NEVER if end == len(events) else start + self._lookahead // 2
        targets = np.concatenate(
            [events.src[start:end], events.dst[start:end], self._epoch.negatives[start:end]]
        )
        positions = np.tile(np.arange(start, end), 3)
        roots = Queries(*(torch.as_tensor(a, device=self._device) for a in (targets, events.time[positions])))
        found = self._epoch.neighbours(roots, self._layer + 1)
        neighbours, counts = found.nodes.cpu().numpy(), found.counts.cpu().numpy()
        real = np.arange(neighbours.shape[1]) < counts[:, None]
        self._reads = Accesses(neighbours[real], positions.repeat(counts), start, end, events.num_nodes)
        self._writes = Accesses(targets, positions, start, end, events.num_nodes)
