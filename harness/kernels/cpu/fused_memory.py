"""The two built-in memories of a fused network, over arrays."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor

from harness.kernels.cpu import cell_loops, neighbours, recurrent, ring
from harness.kernels.cpu.cosines import in_turns
from harness.kernels.cpu.lanes import as_array, copy_row, serial, weights_of
from harness.kernels.reference.outline import CellMemory, Events, RingMemory


class Stream:
    def __init__(self, events: Events) -> None:
        self.src, self.dst, self.time, self.features, self.scratch = map(
            as_array, (*events[:4], events.scratch)
        )
        index = events.neighbours
        self._index = [*map(as_array, (index.offsets, index.partners, index.events, index.times))]

    def recent(self, nodes: ndarray, times: ndarray, size: int) -> tuple[ndarray, ...]:
        """The fields of `Neighbours`."""
        return neighbours.search(*self._index, nodes, times, size, -1, np.inf)


class Reader(NamedTuple):
    """Memory under the weights as they are now."""

    read: Callable[[ndarray], ndarray]
    backward: Callable[[ndarray, bool], tuple[Any, ...]]
    """Of the last read: to the gradients of the weights, and if asked the frequency and the phase."""
    time: tuple[ndarray, ndarray, int]
    """The time encoding, as `Sources` holds it."""


class Memory(ABC):
    def __init__(self, given: CellMemory | RingMemory, stream: Stream, weights: list[Tensor]) -> None:
        self.stream, self.state, self.unit = stream, given.state.numpy(), given.timing.unit
        self.weights = [*weights, given.timing.frequency, given.timing.phase]
        *self._arrays, self._frequency, self.phase = map(as_array, self.weights)

    def _time(self) -> tuple[ndarray, ndarray, int]:
        frequency, phase = in_turns(self._frequency, self.phase, self.unit)
        return frequency, phase, len(self.phase)

    @abstractmethod
    def reader(self, training: bool, learns: bool) -> Reader: ...

    @abstractmethod
    def _post(self, events: ndarray, ends: ndarray, states: ndarray, at: ndarray, last: ndarray) -> None: ...

    def write(self, events: ndarray, ends: ndarray, states: ndarray, at: ndarray, last: ndarray) -> None:
        """The states of `ends` are `states[at]`, and `last` is where each node last appears."""
        _store(self.state, ends, states, at, last)
        self._post(events, ends, states, at, last)


class Cells(Memory):
    def __init__(self, given: CellMemory, stream: Stream) -> None:
        super().__init__(given, stream, recurrent.cell_weights(given.cell))
        self._pending = [each.numpy() for each in given.pending]
        self.last_update = self._pending[-1]

    def reader(self, training: bool, learns: bool) -> Reader:
        (has_mail, partner, event, gap, _), time = self._pending, self._time()
        cell = recurrent.CellPass(
            self._arrays, cell_loops.Mail(has_mail, self.state, partner, gap, self.stream.features, *time)
        )
        return Reader(lambda nodes: cell.forward(nodes, event[nodes], learns), cell.backward, time)

    def _post(self, events: ndarray, ends: ndarray, states: ndarray, at: ndarray, last: ndarray) -> None:
        recurrent.post(*self._pending, self.stream.time, events, ends, states, at, last)


class Rings(Memory):
    def __init__(self, given: RingMemory, stream: Stream) -> None:
        super().__init__(given, stream, weights_of(given.layer[:-1]))
        buffers = (given.mail.flatten(0, 1), given.sent_at, given.received, given.now.view(1))
        self._given, self._ring = given, ring.Ring(self.state, *(each.numpy() for each in buffers))

    def reader(self, training: bool, learns: bool) -> Reader:
        layer, rate, time = self._given.layer, self._given.dropout * training, self._time()
        mails = ring.RingPass(self._arrays, self._ring, time, layer.heads, rate, layer.norm.eps)
        return Reader(mails.forward, mails.backward, time)

    def _post(self, events: ndarray, ends: ndarray, states: ndarray, at: ndarray, last: ndarray) -> None:
        stream, times = self.stream, self.stream.time[events].repeat(2)
        around = stream.recent(ends, times, self._given.neighbours)[0]
        mailed = (stream.features, events, ends, states, at)
        ring.post(self._ring, stream.scratch, around, times, *mailed, torch.get_num_threads())


@serial
def _store(state: ndarray, ends: ndarray, states: ndarray, at: ndarray, last: ndarray) -> None:
    for position in last:
        copy_row(states, at[position], state, ends[position] * state.shape[1])
