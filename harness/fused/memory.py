"""The two built-in memories, read and written through NumPy views of their tensors."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor

from harness.kernels.cpu import cell_loops, mailbox, neighbours, positions, recurrent
from harness.kernels.cpu.cosines import in_turns
from harness.kernels.cpu.lanes import as_array, weights_of
from harness.kernels.reference.neighbours import Sampling
from harness.models.parts.graph import Graph
from harness.models.parts.mailbox_memory import MailboxMemory
from harness.models.parts.memory import MemoryWrite, Recalled
from harness.models.parts.recurrent_memory import RecurrentMemory


class GraphArrays:
    def __init__(self, graph: Graph) -> None:
        index, features = graph.index, graph.edge_features.rows(graph.src[:0]).table
        self.src, self.dst, self.time, self.features, self.scratch = map(
            as_array, (graph.src, graph.dst, graph.time, features, graph.scratch)
        )
        self._index = [*map(as_array, (index.offsets, index.partners, index.events, index.times))]

    def neighbours(self, nodes: ndarray, times: ndarray, sampling: Sampling) -> tuple[ndarray, ...]:
        """Return each node's neighbours, as the fields of `Neighbours`."""
        return neighbours.search(*self._index, nodes, times, *neighbours.as_numbers(sampling))

    def endpoints(self, events: ndarray) -> tuple[ndarray, ...]:
        """Return src, dst, src, dst, ..., and the position at which each node last appears among them."""
        return positions.ends_of(self.src, self.dst, events, self.scratch)


class Reader(NamedTuple):
    """Reads memory under the weights as they are now."""

    read: Callable[[ndarray], ndarray]
    backward: Callable[[ndarray, bool], tuple[Any, ...]]
    """Gives the last read's gradients: of the weights, and if asked of the frequency and the phase."""
    time: tuple[ndarray, ndarray, int]
    """The time encoding, as `Sources` holds it."""


class FusedMemory(ABC):
    def __init__(self, memory: RecurrentMemory | MailboxMemory, weights: list[Tensor]) -> None:
        self.graph, self.state, self.unit = GraphArrays(memory.graph), memory.state.numpy(), memory.time.unit
        self.weights = [*weights, memory.time.frequency, memory.time.phase]
        *self._arrays, self._frequency, self.phase = map(as_array, self.weights)

    @abstractmethod
    def reader(self, training: bool, learns: bool) -> Reader:
        """`training` turns dropout on, and `learns` keeps what the backward pass needs."""

    @abstractmethod
    def _post(self, events: ndarray, ends: ndarray, states: ndarray, at: ndarray, last: ndarray) -> None:
        """Store a batch's mail. The states of `ends` are `states[at]`, and each node last appears at `last`."""

    def remember(
        self, events: ndarray, recalled: Recalled | None, report: bool, training: bool
    ) -> MemoryWrite | None:
        (ends, last), scratch = self.graph.endpoints(events), self.graph.scratch
        if recalled and (at := positions.positions(scratch, ends, as_array(recalled.nodes))).min() >= 0:
            states = as_array(recalled.states)
        else:
            states, at = self._read(self.reader(training, False), ends)
        nodes = ends[last]
        written = (nodes, self.state[nodes], states[at[last]]) if report else None
        self._write(events, ends, states, at, last)
        return written and MemoryWrite(*map(torch.from_numpy, written))

    def catch_up(self, events: ndarray, size: int, training: bool) -> None:
        reader = self.reader(training, False)
        for start in range(0, len(events), size):
            batch = events[start : start + size]
            ends, last = self.graph.endpoints(batch)
            self._write(batch, ends, *self._read(reader, ends), last)

    def _read(self, reader: Reader, ends: ndarray) -> tuple[ndarray, ndarray]:
        nodes = np.empty_like(ends)
        at, count = positions.enlist(ends, self.graph.scratch, nodes, 0)
        return reader.read(nodes[:count]), at

    def _write(self, events: ndarray, ends: ndarray, states: ndarray, at: ndarray, last: ndarray) -> None:
        recurrent.store_states(self.state, ends, states, at, last)
        self._post(events, ends, states, at, last)

    def _time(self) -> tuple[ndarray, ndarray, int]:
        frequency, phase = in_turns(self._frequency, self.phase, self.unit)
        return frequency, phase, len(self.phase)


class FusedRecurrentMemory(FusedMemory):
    def __init__(self, memory: RecurrentMemory) -> None:
        super().__init__(memory, recurrent.cell_weights(memory.cell))
        self._pending = [each.numpy() for each in memory.pending()]
        self.last_update = self._pending[-1]

    def reader(self, training: bool, learns: bool) -> Reader:
        (has_mail, partner, event, gap, _), time = self._pending, self._time()
        cell = recurrent.CellPass(
            self._arrays, cell_loops.Mail(has_mail, self.state, partner, gap, self.graph.features, *time)
        )
        return Reader(lambda nodes: cell.forward(nodes, event[nodes], learns), cell.backward, time)

    def _post(self, events: ndarray, ends: ndarray, states: ndarray, at: ndarray, last: ndarray) -> None:
        recurrent.post(*self._pending, self.graph.time, events, ends, states, at, last)


class FusedMailboxMemory(FusedMemory):
    def __init__(self, memory: MailboxMemory) -> None:
        super().__init__(
            memory, weights_of([memory.query, memory.key, memory.value, memory.out, memory.norm])
        )
        buffers = (memory.mail.flatten(0, 1), memory.sent_at, memory.received, memory.now.view(1))
        self._boxes = mailbox.Mailboxes(self.state, *(each.numpy() for each in buffers))
        self._options, self._epsilon = memory.options, memory.norm.eps

    def reader(self, training: bool, learns: bool) -> Reader:
        heads, time = self._options.heads, self._time()
        rate = self._options.dropout if training else 0.0
        mails = mailbox.MailboxPass(self._arrays, self._boxes, time, heads, rate, self._epsilon)
        return Reader(mails.forward, mails.backward, time)

    def _post(self, events: ndarray, ends: ndarray, states: ndarray, at: ndarray, last: ndarray) -> None:
        graph, times = self.graph, self.graph.time[events].repeat(2)
        around = graph.neighbours(ends, times, Sampling(self._options.neighbours))[0]
        mailed = (graph.features, events, ends, states, at)
        mailbox.post(self._boxes, graph.scratch, around, times, *mailed, torch.get_num_threads())
