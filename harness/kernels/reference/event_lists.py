"""Lists of events, such as those of each pair of nodes, as they stood before any position in the stream."""

from dataclasses import dataclass

import torch
from torch import Tensor


class EventLists:
    """A list of events for each key. A key is a node, or a node and a partner. It takes 16 bytes for each entry."""

    def __init__(
        self, events: Tensor, nodes: Tensor, partners: Tensor | int, num_nodes: int, length: int
    ) -> None:
        """Enter the ascending `events` under their keys. The stream has `length` events."""
        self.num_nodes, self.length = num_nodes, length
        # One last key lies above all others, so that every search ends on an entry.
        self.keys, order = torch.cat([nodes * num_nodes + partners, nodes.new_tensor([num_nodes**2])]).sort(
            stable=True
        )
        _, sizes = self.keys.unique_consecutive(return_counts=True)
        self.entries = ((sizes.cumsum(0) - sizes) * length).repeat_interleave(sizes)
        """The place at which an entry's list starts, times `length`, plus its event. These ascend too."""
        self.entries[:-1] += events[order[:-1]]
        self.first_of_node = torch.searchsorted(self.keys, torch.arange(num_nodes + 1).to(nodes) * num_nodes)

    def before(self, position: Tensor, nodes: Tensor, partners: Tensor | int = 0) -> "Past":
        """Return the part of each key's list that lies before `position`."""
        keys = nodes * self.num_nodes + partners
        start = torch.searchsorted(self.keys, keys)
        count = torch.searchsorted(self.entries, start * self.length + position) - start
        return Past(self, start, count * (self.keys[start] == keys))


@dataclass
class Past:
    """The first `count` events of some lists."""

    lists: EventLists
    start: Tensor
    count: Tensor

    def event(self, place: Tensor) -> Tensor:
        """Return the event at `place` of each list, from 0; or -1 where there is none."""
        found = (place >= 0) & (place < self.count)
        return torch.where(found, self.lists.entries[self.start + place * found] % self.lists.length, -1)

    def latest(self, back: int | Tensor = 1) -> Tensor:
        """Return the last event of each list, or with `back=2` the one before it; or -1 where there is none."""
        return self.event(self.count - back)
