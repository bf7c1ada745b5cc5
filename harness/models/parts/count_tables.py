"""The tables that `tally` counts in. They hold the whole stream, and are only ever read up to a position."""

from typing import NamedTuple, Self

import torch
from torch import Tensor

from harness.kernels.reference.event_lists import EventLists
from harness.models.parts.graph import Graph


class CountTables(NamedTuple):
    pairs: EventLists
    """By source and destination."""
    sent: EventLists
    """By source."""
    received: EventLists
    """By destination."""
    first_sent: EventLists
    """The first event of each pair, by source."""
    first_received: EventLists
    """The first event of each pair, by destination."""
    transitions: EventLists
    """By the destination of the source's previous event, and then by the event's own destination."""
    cooccurrences: EventLists
    """Like the transitions, but with an entry for each of the source's last few events."""

    @classmethod
    def of(cls, graph: Graph, transitions: int, cooccurrences: int) -> Self:
        """The two numbers say how many of a source's earlier events those tables go back. With 0, one is empty."""
        src, dst, everything = graph.src, graph.dst, torch.arange(len(graph.src), device=graph.device)

        def lists(events: Tensor, nodes: Tensor, partners: Tensor | int = 0) -> EventLists:
            return EventLists(events, nodes, partners, graph.num_nodes, len(everything))

        def members(table: EventLists) -> tuple[Tensor, Tensor]:
            """Return a table's events in its own order, and whether each is the first of its list."""
            return table.entries[:-1] % table.length, table.entries[:-1] // table.length == everything

        pairs, sent = lists(everything, src, dst), lists(everything, src)
        by_pair, is_first = members(pairs)
        firsts = by_pair[is_first].sort().values
        by_source, is_first = members(sent)
        previous = everything.new_full((len(everything) + 1,), -1)
        previous[by_source] = by_source.roll(1).masked_fill(is_first, -1)

        def followers(window: int) -> EventLists:
            earlier, step = everything.new_empty(len(everything), window), everything
            for back in range(window):
                earlier[:, back] = step = previous[step]
            events = everything.repeat_interleave((earlier >= 0).sum(dim=1))
            return lists(events, dst[earlier[earlier >= 0]], dst[events])

        by_node = (lists(everything, dst), lists(firsts, src[firsts]), lists(firsts, dst[firsts]))
        return cls(pairs, sent, *by_node, followers(transitions), followers(cooccurrences))
