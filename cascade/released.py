"""`variant=released`: the scheduler and the Max_r schedule of the authors' later public code."""

import numpy as np
from numba import njit

from harness import EventStream

REACH = 10
"""How many of a neighbour's events after each contact are relevant."""
CEILING = 8000
FIRST_MAX_R = 256
"""The code sets it by hand for each model and dataset; this is its value for TGN on Wikipedia."""


class ReleasedScheduler:
    def __init__(self, events: EventStream, ceiling: int) -> None:
        self._ceiling = ceiling
        self._ends = np.stack([events.src, events.dst], axis=1).ravel()
        # For each endpoint, its node's appearance in the event before; a self-loop is one appearance.
        order = np.argsort(self._ends, kind="stable")
        self._before = np.full(len(order), -1)
        self._before[order[1:]] = np.where(self._ends[order[1:]] == self._ends[order[:-1]], order[:-1], -1)
        loops = 2 * np.flatnonzero(events.src == events.dst)
        self._before[loops + 1] = self._before[loops]
        self._counts = np.full(events.num_nodes, -1)
        self._counted = np.empty(events.num_nodes, np.int64)

    def next_end(self, start: int, max_r: int, allowance: np.ndarray) -> int:
        end = min(start + self._ceiling, len(self._ends) // 2)
        return _scan(self._ends, self._before, self._counts, self._counted, start, end, max_r, allowance)


@njit(cache=True)
def _scan(
    ends: np.ndarray,
    before: np.ndarray,
    counts: np.ndarray,
    counted: np.ndarray,
    start: int,
    end: int,
    max_r: int,
    allowance: np.ndarray,
) -> int:
    """The first event that is an unstable node's `max_r`th. A count of -1 has not started.

    In the first batch the counts of all endpoints up to `end` start at once; later, after a node's own event.
    """
    if start == 0:
        counts[ends[: 2 * end]], counted[ends[: 2 * end]] = 0, -1
    event, full = start, False
    while event < end:
        for position in (2 * event, 2 * event + 1):
            node = ends[position]
            for _ in range(REACH + 1):
                if counts[node] >= 0 and counted[node] != event:
                    counts[node], counted[node] = counts[node] + 1, event
                    full |= counts[node] >= max_r * allowance[node]
                position = before[position]
                if position < 0:
                    break
                node = ends[position ^ 1]
        if full:
            break
        for node in ends[2 * event : 2 * event + 2]:
            counts[node], counted[node] = max(counts[node], 0), event
        event += 1
    counts[ends[2 * start : 2 * (end if start == 0 else event)]] = -1
    return event


class ReleasedSchedule:
    """Max_r falls with the batch's index, restarts each epoch, and never looks at the loss."""

    def __init__(self, first: int) -> None:
        self._first, self._index = first, 0

    @property
    def max_r(self) -> int:
        doublings = (self._index // 10 + 1).bit_length() - 1
        return max(self._first - doublings * (self._first // 10), self._first // 2, 1)

    def begin_epoch(self) -> None:
        self._index = 0

    def advance(self) -> None:
        self._index += 1
