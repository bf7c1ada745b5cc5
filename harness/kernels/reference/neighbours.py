"""Temporal neighbourhoods: the index, and the reference search over it."""

import math
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor

from harness.data.stream import EventStream
from harness.kernels.draws import draw


class Queries(NamedTuple):
    """Nodes to embed, each at its own time. nodes: int64 [roots]; times: float64 [roots]."""

    nodes: Tensor
    times: Tensor


class Neighbours(NamedTuple):
    """nodes, events, times: [roots, neighbours]; counts: [roots].

    A root's first `counts` slots are real. The others repeat the root and its time, with event 0.
    """

    nodes: Tensor
    events: Tensor
    times: Tensor
    counts: Tensor


class Sampling(NamedTuple):
    """Which of a node's events in [time - window, time) to take."""

    size: int
    key: int | Tensor | None = None
    """None takes the most recent. A key draws uniformly, with replacement, where there are too many."""
    window: float = math.inf


class NeighbourChoice(NamedTuple):
    """The neighbours that each attention layer reads in one training step."""

    size: int
    """The most neighbours of a node."""
    sampling: Literal["recent", "uniform"] | None = None
    """The most recent neighbours, or a uniform draw from all earlier ones. None keeps the model's own way."""


class NeighbourIndex:
    """Each node's events in stream order, in both directions. A self-loop is listed once."""

    def __init__(self, stream: EventStream, device: torch.device) -> None:
        ends = np.stack([stream.src, stream.dst], axis=1).ravel()
        listed = np.flatnonzero(np.stack([np.ones(len(stream), bool), stream.src != stream.dst], axis=1))
        listed = listed[np.argsort(ends[listed], kind="stable")]
        degrees = np.bincount(ends[listed], minlength=stream.num_nodes)
        self.offsets = torch.as_tensor(np.concatenate([[0], degrees.cumsum()]), device=device)
        self.partners = torch.as_tensor(ends[listed ^ 1], device=device)
        self.events = torch.as_tensor(listed // 2, device=device)
        self.stream_times = torch.as_tensor(stream.time, device=device)
        self.times = self.stream_times[self.events]

    @cached_property
    def keys(self) -> Tensor:
        """(node, event) as one ascending number, so that a single search serves all nodes."""
        return torch.repeat_interleave(self.offsets.diff()) * len(self.stream_times) + self.events


def find_neighbours(index: NeighbourIndex, roots: Queries, sampling: Sampling) -> Neighbours:
    """The reference search, on any device."""

    def first_entry_from(times: Tensor) -> Tensor:
        event = torch.searchsorted(index.stream_times, times)
        return torch.searchsorted(index.keys, roots.nodes * len(index.stream_times) + event)[:, None]

    low, high = first_entry_from(roots.times - sampling.window), first_entry_from(roots.times)
    available = high - low
    counts = available.clamp(max=sampling.size)
    slots = torch.arange(sampling.size, device=low.device)
    entries = high - counts + slots
    if sampling.key is not None:
        keys = draw(draw(sampling.key, roots.nodes), roots.times.view(torch.int64))
        drawn = low + draw(keys[:, None], slots) % available.clamp(min=1)
        entries = torch.where(available > sampling.size, drawn, entries)
    real = slots < counts
    entries = entries * real
    return Neighbours(
        nodes=torch.where(real, index.partners[entries], roots.nodes[:, None]),
        events=index.events[entries] * real,
        times=torch.where(real, index.times[entries], roots.times[:, None]),
        counts=counts[:, 0],
    )
