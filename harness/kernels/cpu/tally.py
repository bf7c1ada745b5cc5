"""The features of models/tally.py, compiled and threaded. Their plain definitions and their order are in that file."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numba import get_num_threads
from numpy import ndarray
from torch import Tensor

from harness.kernels.cpu.lanes import inline, inner, serial
from harness.kernels.cpu.threads import each_thread
from harness.kernels.reference.event_lists import EventLists
from harness.kernels.reference.neighbours import NeighbourIndex

COLUMNS = 54
SLOTS = 1024
"""Of the hash table that holds the nodes which one source's walks reach. It is never more than a sixth full."""
ListArrays = tuple[ndarray, ndarray, ndarray]
Span = tuple[int, int, int]
"""Where a list starts in its table, how many events it has so far, and what its entries exceed their events by."""


def tally_counts(
    tables: Sequence[EventLists],
    index: NeighbourIndex,
    dst: Tensor,
    asked: Sequence[Tensor],
    events: int,
    tick: float,
    sizes: tuple[int, ...],
) -> Tensor:
    """`asked` holds the pairs' sources, destinations and times."""
    out = torch.empty(len(asked[0]), COLUMNS)
    lists = tuple((each.first_of_node.numpy(), each.keys.numpy(), each.entries.numpy()) for each in tables)
    graph = tuple(
        each.numpy() for each in (dst, index.stream_times, index.offsets, index.partners, index.events)
    )
    pairs = tuple(each.contiguous().numpy() for each in asked)
    _count((out.numpy(), lists, graph, pairs, events, tick, sizes), get_num_threads())
    return out


@serial
def _count(arguments: Any, threads: int) -> None:
    each_thread(_count_share, arguments, threads)


@inner
def _count_share(
    out: ndarray,
    tables: Any,
    graph: Any,
    pairs: Any,
    events: int,
    tick: float,
    sizes: Any,
    thread: int,
    threads: int,
) -> None:
    """Go through the pairs event by event, so that those of one source and time share the work on the source."""
    by_pair, sent, received, first_sent, first_received, transitions, cooccurrences = tables
    (dst, times, _, _, _), (never, never_wait, window, last, first, second) = graph, sizes
    keys, weights, used = np.full(SLOTS, -1), np.zeros((SLOTS, 4), np.float32), np.empty(SLOTS, np.int64)
    leaders, totals = np.zeros(window + 1, np.int64), np.ones(window + 1, np.int64)
    u, time, now, filled, led, length, rows = -1, 0.0, 0, 0, 0, len(dst), len(out) // events
    own, before = (0, 0, 0), out[0]
    for place in range(len(out) * thread // threads, len(out) * (thread + 1) // threads):
        pair = place % rows * events + place // rows
        row, v = out[pair], pairs[1][pair]
        if pairs[0][pair] == u and pairs[2][pair] == time:
            for column in (10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 30, 31, 32, 33, 34):
                row[column] = before[column]
        else:
            u, time = pairs[0][pair], pairs[2][pair]
            now = _below(times, 0, length, time)
            at = (times, time, now, tick, never, never_wait)
            own = _span(sent, u, 0, now, length)
            _describe(row, 10, sent, own, at)
            _describe(row, 15, received, _span(received, u, 0, now, length), at)
            _describe(row, 30, first_sent, _span(first_sent, u, 0, now, length), at)
            led = min(own[1], window + 1)
            for back in range(led):
                leaders[back] = dst[_latest(sent, own, back + 1)]
                totals[back] = _span(received, leaders[back], 0, now, length)[1]
            for slot in used[:filled]:
                keys[slot] = -1
            filled = _reach(keys, weights, used, graph, u, now, last, first, second)
        before, at = row, (times, time, now, tick, never, never_wait)

        met = _describe(row, 0, by_pair, _span(by_pair, u, v, now, length), at)
        met = max(met, _describe(row, 5, by_pair, _span(by_pair, v, u, now, length), at))
        other = _span(received, v, 0, now, length)
        _describe(row, 20, sent, _span(sent, v, 0, now, length), at)
        _describe(row, 25, received, other, at)
        _describe(row, 35, first_received, _span(first_received, v, 0, now, length), at)
        row[40] = never if met < 0 else _after(sent, own, met)
        row[41] = never if met < 0 else _after(received, other, met)
        row[42], row[43] = 100 * (u == v), _wait(now - 1, at)

        span = _span(transitions, leaders[0], v, now if led else 0, length)
        row[44], row[45] = span[1], _age(_latest(transitions, span, 1), at)
        count, share, latest, hits = 0, 0.0, -1, 0
        for back in range(min(led, window)):
            span = _span(cooccurrences, leaders[back], v, now, length)
            count, share, hits = count + span[1], share + 100 * span[1] / totals[back], hits + (span[1] > 0)
            latest = max(latest, _latest(cooccurrences, span, 1))
        row[46], row[47], row[48], row[49] = count, share, _age(latest, at), hits
        row[50], row[51], row[52], row[53] = _walks(keys, weights, graph, v, now, last)


@inline
def _below(values: ndarray, low: int, high: int, bound: Any) -> int:
    """Return the first place in [low, high) whose value is at least `bound`, or else `high`. It has no branch."""
    size = high - low
    while size > 1:
        half = size >> 1
        low += half & -int(values[np.uint64(low + half - 1)] < bound)
        size -= half
    return low + (size > 0 and values[np.uint64(low)] < bound)


@inline
def _span(table: ListArrays, node: int, partner: int, now: int, length: int) -> Span:
    first_of_node, keys, entries = table
    key, start, end = node * (len(first_of_node) - 1) + partner, first_of_node[node], first_of_node[node + 1]
    if keys[start] < key:
        start = _below(keys, start, end, key)
    if keys[start] != key:
        return start, 0, 0
    return start, _below(entries, start, end, start * length + now) - start, start * length


@inline
def _latest(table: ListArrays, span: Span, back: int) -> int:
    start, count, excess = span
    return table[2][start + count - back] - excess if 0 < back <= count else -1


@inline
def _after(table: ListArrays, span: Span, event: int) -> int:
    """Count the list's events that come after `event`."""
    start, count, excess = span
    return start + count - _below(table[2], start, start + count, excess + event + 1)


@inline
def _age(event: int, at: Any) -> int:
    _, _, now, _, never, _ = at
    return never if event < 0 else min(now - event, never)


@inline
def _wait(event: int, at: Any) -> float:
    times, time, _, tick, _, never_wait = at
    return never_wait if event < 0 else min((time - times[event]) / tick, never_wait)


@inline
def _describe(row: ndarray, column: int, table: ListArrays, span: Span, at: Any) -> int:
    """Write a list's five features from `column` on, and return its last event."""
    event, count = _latest(table, span, 1), span[1]
    row[column], row[column + 1], row[column + 2] = count, _wait(event, at), _age(event, at)
    row[column + 3] = _age(_latest(table, span, 4), at)
    row[column + 4] = _age(_latest(table, span, count), at) * (count > 0)
    return event


@inline
def _recent(graph: Any, node: int, now: int, most: int) -> Any:
    """Return the places of a node's last events in the neighbour index."""
    _, _, offsets, _, events = graph
    end = _below(events, offsets[node], offsets[node + 1] if most else offsets[node], now)
    return range(max(offsets[node], end - most), end)


@inline
def _slot(keys: ndarray, node: int) -> int:
    slot = (node * 0x9E3779B1 >> 12) & (SLOTS - 1)
    while keys[slot] != node and keys[slot] >= 0:
        slot = (slot + 1) & (SLOTS - 1)
    return slot


@inline
def _reach(
    keys: ndarray,
    weights: ndarray,
    used: ndarray,
    graph: Any,
    u: int,
    now: int,
    last: int,
    first: int,
    second: int,
) -> int:
    """Enter the nodes that are one step and two steps from `u`, and return the number of slots that they fill."""
    filled, partners = 0, graph[3]
    for entry in _recent(graph, u, now, last):
        filled = _enter(keys, weights, used, filled, graph, entry, now, 0)
    for between in _recent(graph, u, now, first):
        for entry in _recent(graph, partners[between], now, second):
            filled = _enter(keys, weights, used, filled, graph, entry, now, 2)
    return filled


@inline
def _enter(
    keys: ndarray, weights: ndarray, used: ndarray, filled: int, graph: Any, entry: int, now: int, column: int
) -> int:
    _, _, _, partners, events = graph
    slot = _slot(keys, partners[entry])
    if keys[slot] < 0:
        keys[slot], used[filled], filled = partners[entry], slot, filled + 1
        weights[slot, 0] = weights[slot, 1] = weights[slot, 2] = weights[slot, 3] = 0
    weights[slot, column] += np.float32(1)
    weights[slot, column + 1] += np.float32(100) / np.sqrt(np.float32(now - events[entry]))
    return filled


@inline
def _walks(keys: ndarray, weights: ndarray, graph: Any, v: int, now: int, last: int) -> tuple[Any, ...]:
    _, _, _, partners, events = graph
    two = fresh_two = three = fresh_three = np.float32(0)
    for entry in _recent(graph, v, now, last):
        slot = _slot(keys, partners[entry])
        if keys[slot] >= 0:
            weight = np.float32(100) / np.sqrt(np.float32(now - events[entry]))
            two, fresh_two = two + weights[slot, 0], fresh_two + weight * weights[slot, 1]
            three, fresh_three = three + weights[slot, 2], fresh_three + weight * weights[slot, 3]
    return two, fresh_two, three, fresh_three
