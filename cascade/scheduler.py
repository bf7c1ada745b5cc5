"""The scheduler (the paper's TG-Diffuser).

An event is relevant to a node if it touches the node, or touches one that the node met in an earlier
event. The paper stores each node's relevant events, up to nodes × events entries. Here they are counted
as a batch grows, from each node's distinct contacts, in O(nodes + events) memory.

An event of a hub would add to the count of every node that the hub has met, which takes quadratic time over the stream.
So the largest hub's events are counted once, and each node's share of them is a difference of two running totals.
"""

import numpy as np
from numba import njit

from harness import EventStream

TICK = 2**32
"""A node's tally is TICK × the tick of the last event counted, plus its count: one word to load and store."""
LAST_TICK = 2**31 - 1
HUB_SHARE = 0.25
"""The hub is counted apart only if it causes this share of the work, since that makes every other count dearer."""
NOT_MET = 2**62


class Scheduler:
    def __init__(self, events: EventStream, ceiling: int | None = None, least: float = 0) -> None:
        """No allowance may be below `least`. Knowing that spares a search through the hub's contacts."""
        self._events, self._ceiling, self._least = len(events), ceiling or len(events), least
        self._contacts, self._spans = _first_contacts(events.src, events.dst, events.num_nodes)
        self._hub = _hub(events, self._spans)
        # Ticks run on from batch to batch, so an old one marks a count as void and nothing needs clearing.
        self._tally, self._tick = np.zeros(events.num_nodes, np.int64), 0
        self._no_filter = np.ones(events.num_nodes, np.float32)

    def next_end(self, start: int, max_r: int, allowance: np.ndarray) -> int:
        """Return the end of the longest batch in which no node has over `max_r` × its allowance of relevant events."""
        return start + self._scan(start, start + self._ceiling, max_r, allowance, self._least)[0]

    def endurance(self, start: int, end: int) -> int:
        """Return the most relevant events that any node has in [start, end)."""
        return self._scan(start, end, np.inf, self._no_filter, 1)[1]

    def _scan(
        self, start: int, end: int, max_r: float, allowance: np.ndarray, least: float
    ) -> tuple[int, int]:
        if self._tick + self._events + 2 > LAST_TICK:
            self._tally[:], self._tick = 0, 0
        spans = self._spans[start : min(end, self._events)]
        given = (spans, self._contacts, self._tally, self._tick, float(max_r), allowance)
        length, most = (
            _count_beside_hub(*given, float(least), start, *self._hub) if self._hub else _count(*given)
        )
        self._tick += length + 2
        return length, most


def _hub(events: EventStream, spans: np.ndarray) -> tuple[np.ndarray, ...]:
    """Empty the hub's spans, and return what stands for them; or return nothing if no node is such a hub.

    That is the hub's own list, the event at which each of those nodes met it, the same by node, and the number of the
    hub's events before each position.
    """
    ends, work = np.stack([events.src, events.dst], axis=1), (spans[..., 1] - spans[..., 0]).astype(np.int64)
    hub = (by_node := np.bincount(ends.ravel(), work.ravel())).argmax()
    if by_node[hub] < HUB_SHARE * by_node.sum():
        return ()
    own = np.flatnonzero((ends == hub).any(axis=1))
    partners, firsts = np.unique(ends[own].sum(axis=1) - hub, return_index=True)
    met = np.full(events.num_nodes, NOT_MET)
    met[partners], met[hub] = own[firsts], -1
    listed = np.flatnonzero(met < NOT_MET)
    listed = listed[np.argsort(met[listed])]
    spans[ends == hub] = 0
    return listed, met[listed], met, np.searchsorted(own, np.arange(len(events) + 1))


def _first_contacts(src: np.ndarray, dst: np.ndarray, nodes: int) -> tuple[np.ndarray, np.ndarray]:
    """Each node's list of itself and its distinct contacts, in the order that it met them; and spans.

    spans [events, (src, dst), (from, to)] gives the part of an endpoint's list from before the event.
    """
    _, met = np.unique(np.minimum(src, dst) * nodes + np.maximum(src, dst), return_index=True)
    is_first = np.zeros(len(src), bool)
    is_first[met] = src[met] != dst[met]
    lengths = 1 + np.bincount(np.concatenate([src[is_first], dst[is_first]]), minlength=nodes)
    return _fill_lists(src, dst, is_first, lengths.cumsum() - lengths, int(lengths.sum()))


@njit(cache=True)
def _fill_lists(
    src: np.ndarray, dst: np.ndarray, is_first: np.ndarray, starts: np.ndarray, size: int
) -> tuple[np.ndarray, np.ndarray]:
    # Unsigned, since numba checks a signed index for counting from the end.
    contacts, spans = np.empty(size, np.uint32), np.empty((len(src), 2, 2), np.uint64)
    contacts[starts], filled = np.arange(len(starts)), starts + 1
    for event in range(len(src)):
        for side, (node, other) in enumerate(((src[event], dst[event]), (dst[event], src[event]))):
            spans[event, side, 0], spans[event, side, 1] = starts[node], filled[node]
            if is_first[event]:
                contacts[filled[node]] = other
                filled[node] += 1
    return contacts, spans


@njit(cache=True)
def _count(
    spans: np.ndarray, contacts: np.ndarray, tally: np.ndarray, tick: int, max_r: float, allowance: np.ndarray
) -> tuple[int, int]:
    """How many events pass before one takes a node over its limit; and the highest count."""
    empty, most = tick * TICK, 0
    for event in range(len(spans)):
        now = empty + (event + 1) * TICK
        for side in range(2):
            for entry in range(spans[event, side, 0], spans[event, side, 1]):
                node = contacts[entry]
                word = max(tally[node], empty)
                count = (word & (TICK - 1)) + (word < now)
                if count > max_r * allowance[node]:
                    return event, most
                tally[node], most = now + count, max(most, count)
    return len(spans), most


@njit(cache=True)
def _count_beside_hub(
    spans: np.ndarray,
    contacts: np.ndarray,
    tally: np.ndarray,
    tick: int,
    max_r: float,
    allowance: np.ndarray,
    least: float,
    start: int,
    listed: np.ndarray,
    listed_at: np.ndarray,
    met: np.ndarray,
    totals: np.ndarray,
) -> tuple[int, int]:
    """Return what `_count` does. A node's tally leaves out the hub's events that came after the two met.

    Its whole count is then its `lead` plus the hub's total. `room` is the highest total that keeps all within bounds.
    """
    lowest = np.inf
    for place in range(np.searchsorted(listed_at, start) - 1, -1, -1):
        lowest = min(lowest, allowance[listed[place]])
        if lowest <= least:
            break
    empty, most, most_lead = tick * TICK, 0, -totals[start]
    room = totals[start] + np.floor(max_r * lowest)
    for event in range(len(spans)):
        now, position = empty + (event + 1) * TICK, start + event
        total = totals[position + 1]
        for side in range(2):
            for entry in range(spans[event, side, 0], spans[event, side, 1]):
                node = contacts[entry]
                if total > totals[position] and met[node] < position:
                    continue
                word = max(tally[node], empty)
                count = (word & (TICK - 1)) + (word < now)
                if count > max_r * allowance[node]:
                    return event, most
                tally[node], most = now + count, max(most, count)
                if met[node] < NOT_MET:
                    lead = count - totals[max(start, met[node] + 1)]
                    room, most_lead = (
                        min(room, np.floor(max_r * allowance[node]) - lead),
                        max(most_lead, lead),
                    )
        if total > room:
            return event, most
        most = max(most, most_lead + total)
    return len(spans), most
