"""TGN of one layer, JODIE and APAN on a CPU, from nodes to logits as one autograd node.

It runs the kernels that the operations run. But between kernels that have emptied the cache, each of torch's small
operators takes tens of microseconds, and together they took longer than a small step's arithmetic.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor

from harness.kernels.cpu import dropout, positions
from harness.kernels.cpu.attention_root import Sources
from harness.kernels.cpu.fused_memory import Cells, Reader, Rings, Stream
from harness.kernels.cpu.lanes import as_array, as_tensors, weights_of
from harness.kernels.cpu.layer import LayerPass
from harness.kernels.cpu.scaling import ScalePass
from harness.kernels.cpu.scoring import ScorePass
from harness.kernels.reference.outline import Attends, CellMemory, Fused, Outline, States

Backward = Callable[[ndarray, bool], tuple[Any, ...]]
"""A top's: to the gradients of the states, the frequency, the phase and its weights."""


class FusedNetwork(Fused):
    def __init__(self, outline: Outline) -> None:
        self.scores, self._outline = outline.top is not None, outline
        self._tensors, self._addresses = [*_tensors_in(outline)], list[int]()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._outline,)

    def _current(self) -> "_Arrays":
        """An optimiser may give a weight new storage, which its array would not follow."""
        if (addresses := [*map(Tensor.data_ptr, self._tensors)]) != self._addresses:
            self._addresses, self._arrays = addresses, _Arrays(self._outline)
        return self._arrays

    def score(
        self, sources: Tensor, destinations: Tensor, events: Tensor, batch: Tensor | None, training: bool
    ) -> tuple[Tensor, States | None]:
        arrays, learns = self._current(), torch.is_grad_enabled()
        roots = np.concatenate((sources.numpy(), destinations.numpy()))
        step = _Pass(
            arrays, roots, events.numpy(), None if batch is None else as_array(batch), training, learns
        )
        logits = torch.from_numpy(step.forward(len(sources)))
        recalled = (torch.from_numpy(step.nodes), torch.from_numpy(step.states)) if step.covers else None
        return _Learned.apply(step, [logits], *arrays.weights) if learns else logits, recalled

    def remember(
        self, events: Tensor, recalled: States | None, report: bool, training: bool
    ) -> tuple[Tensor, Tensor, Tensor] | None:
        memory, stream, batch = self._current().memory, self._arrays.stream, as_array(events)
        ends, last = positions.ends_of(stream.src, stream.dst, batch, stream.scratch)
        if recalled and (at := positions.positions(stream.scratch, ends, as_array(recalled[0]))).min() >= 0:
            states = as_array(recalled[1])
        else:
            states, at = self._read(memory.reader(training, False), ends)
        nodes = ends[last]
        written = as_tensors(nodes, memory.state[nodes], states[at[last]]) if report else None
        memory.write(batch, ends, states, at, last)
        return written  # type: ignore[return-value]

    def catch_up(self, events: Tensor, size: int, training: bool) -> None:
        memory, stream, every = self._current().memory, self._arrays.stream, as_array(events)
        reader = memory.reader(training, False)
        for start in range(0, len(every), size):
            batch = every[start : start + size]
            ends, last = positions.ends_of(stream.src, stream.dst, batch, stream.scratch)
            memory.write(batch, ends, *self._read(reader, ends), last)

    def _read(self, reader: Reader, ends: ndarray) -> tuple[ndarray, ndarray]:
        nodes = np.empty_like(ends)
        at, count = positions.enlist(ends, self._arrays.stream.scratch, nodes, 0)
        return reader.read(nodes[:count]), at


def _tensors_in(parts: Any) -> Iterator[Tensor]:
    if isinstance(parts, tuple):
        for part in parts:
            yield from _tensors_in(part)
    elif isinstance(parts, torch.nn.Module):
        yield from parts.parameters()
    elif isinstance(parts, Tensor):
        yield parts


class _Arrays:
    def __init__(self, outline: Outline) -> None:
        self.top, given, self.stream = outline.top, outline.memory, Stream(outline.events)
        self.memory = (
            Cells(given, self.stream) if isinstance(given, CellMemory) else Rings(given, self.stream)
        )
        modules = self.top.layer[:-1] if isinstance(self.top, Attends) else filter(None, self.top or ())
        top, scorer = weights_of(modules), weights_of(outline.scorer)
        self.weights = [*top, *scorer, *self.memory.weights]
        self.of_top, self.of_scorer = [*map(as_array, top)], [*map(as_array, scorer)]


class _Pass:
    def __init__(
        self,
        arrays: _Arrays,
        roots: ndarray,
        events: ndarray,
        batch: ndarray | None,
        training: bool,
        learns: bool,
    ) -> None:
        self._arrays, self._roots, self._batch, self._training = arrays, roots, batch, training
        self._times, self._reader = (
            np.tile(arrays.stream.time[events], len(roots)),
            arrays.memory.reader(training, learns),
        )

    def forward(self, sources: int) -> ndarray:
        (rows, events), top = self._roots.shape, self._arrays.top
        embedded, self._top_backward = self._attend(top) if isinstance(top, Attends) else self._scale()
        self._scores = ScorePass(self._arrays.of_scorer)
        return self._scores.forward(embedded, sources * events).reshape(rows - sources, events)

    def backward(self, d_logits: ndarray, to_time: bool) -> tuple[Any, ...]:
        d_embedded, *d_scorer = self._scores.backward(d_logits.reshape(-1))
        d_states, top_frequency, top_phase, *d_top = self._top_backward(d_embedded, to_time)
        *d_memory, d_frequency, d_phase = self._reader.backward(d_states, to_time)
        if to_time:
            d_frequency, d_phase = (
                (d_frequency + top_frequency) / self._arrays.memory.unit,
                d_phase + top_phase,
            )
        return *d_top, *d_scorer, *d_memory, d_frequency, d_phase

    def _recall(self, others: ndarray) -> tuple[ndarray, int, ndarray]:
        """As `Network.recall`. The roots' rows, how many of the first rows those are, and the rows of `others`."""
        stream, wanted, batch = self._arrays.stream, self._roots.size + len(others), self._batch
        self.covers = batch is None or 2 * len(batch) <= wanted
        listed = np.empty(2 * wanted, np.int64)
        ends = (
            positions.ends_of(stream.src, stream.dst, batch, stream.scratch)[0]
            if batch is not None and self.covers
            else others[:0]
        )
        at, own = positions.enlist(self._roots.ravel(), stream.scratch, listed, 0)
        others_at, count = positions.enlist(others, stream.scratch, listed, own)
        self.nodes = listed[: positions.enlist(ends, stream.scratch, listed, count)[1]]
        self.states = self._reader.read(self.nodes)
        return at, own, others_at

    def _attend(self, top: Attends) -> tuple[ndarray, Backward]:
        arrays, rate, roots = self._arrays, top.dropout * self._training, len(self._times)
        nodes, events, ages, counts = arrays.stream.recent(self._roots.ravel(), self._times, top.neighbours)
        at, own, nodes_at = self._recall(nodes.ravel())
        np.subtract(self._times[:, None], ages, out=ages)
        around = (self.states, nodes_at.reshape(nodes.shape), arrays.stream.features, events, ages, counts)
        keep = dropout.factors((roots, top.layer.heads, top.neighbours), rate)
        sources, layer = (
            Sources._make((*around, *self._reader.time, keep)),
            LayerPass(arrays.of_top, arrays.memory.phase),
        )

        def backward(d_out: ndarray, to_time: bool) -> tuple[Any, ...]:
            d_own, d_states, *rest = layer.backward(d_out, True, True, to_time)
            d_states[:own] += d_own
            return d_states, *rest

        keep = dropout.factors((roots, self.states.shape[1]), rate)
        return layer.forward(self.states[:own], at, sources, keep, top.layer.norm.eps), backward

    def _scale(self) -> tuple[ndarray, Backward]:
        arrays, roots, elapsed = self._arrays, self._roots.ravel(), None
        at, memory = self._recall(roots[:0])[0], arrays.memory
        if isinstance(memory, Cells):
            elapsed = ((self._times - memory.last_update[roots]) / (self._times + memory.unit)).astype(
                np.float32
            )
        scaling = ScalePass(self.states, at, elapsed, arrays.top.norm.eps, *arrays.of_top)  # type: ignore[union-attr]

        def backward(d_out: ndarray, to_time: bool) -> tuple[Any, ...]:
            d_states, *d_weights = scaling.backward(d_out)
            return d_states, 0, 0, *d_weights

        return scaling.forward(), backward


class _Learned(torch.autograd.Function):
    """Ties logits that are already computed to the weights, of which the last two are the time encoding's."""

    @staticmethod
    def forward(ctx: Any, *inputs: Any) -> Tensor:
        ctx.step = inputs[0]
        return inputs[1].pop()

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        return None, None, *as_tensors(*ctx.step.backward(as_array(grads[0]), any(ctx.needs_input_grad[-2:])))
