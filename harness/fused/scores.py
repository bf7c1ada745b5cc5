"""The forward pass of one-layer TGN, JODIE and APAN, from nodes to logits as one autograd node."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor

from harness.fused.memory import FusedMemory, FusedRecurrentMemory
from harness.kernels.cpu import dropout, positions
from harness.kernels.cpu.attention_root import Sources
from harness.kernels.cpu.lanes import as_array, as_tensors, weights_of
from harness.kernels.cpu.layer import LayerPass
from harness.kernels.cpu.scaling import ScalePass
from harness.kernels.cpu.scoring import ScorePass
from harness.kernels.reference.neighbours import Sampling
from harness.models.jodie import JODIENetwork
from harness.models.parts.base import Pass
from harness.models.parts.memory import Recalled
from harness.models.tgn import TGNNetwork

Backward = Callable[[ndarray, bool], tuple[Any, ...]]
"""Takes the embeddings' gradient to those of the states, the frequency, the phase and the embedding's weights."""


class Weights:
    """A network's weights and options. The *embedding* is all that lies between memory and the scorer."""

    def __init__(self, network: Any, memory: FusedMemory) -> None:
        self.attends = isinstance(network, TGNNetwork)
        if self.attends:
            [layer] = network.stack.layers
            self.neighbours, self.heads, self.dropout = network.stack.size, layer.heads, layer.dropout
            modules, self.epsilon = layer.parts()[:-1], layer.norm.eps
        else:
            modules = [network.norm, network.drift] if isinstance(network, JODIENetwork) else [network.norm]
            self.epsilon = network.norm.eps
        embedding, scorer = weights_of(modules), weights_of(network.scorer.children())
        self.tensors = [*embedding, *scorer, *memory.weights]
        self.embedding, self.scorer = [*map(as_array, embedding)], [*map(as_array, scorer)]


class FusedPass:
    """One forward pass, and what its backward pass needs. `training` turns dropout on."""

    def __init__(self, memory: FusedMemory, weights: Weights, step: Pass, training: bool) -> None:
        self._memory, self._weights, self._training = memory, weights, training
        self._step, self._reader = step, memory.reader(training, torch.is_grad_enabled())

    def logits(self, sources: Tensor, destinations: Tensor) -> Tensor:
        """Return what `Network.forward` does."""
        roots = np.concatenate((sources.numpy(), destinations.numpy())).ravel()
        times = np.tile(self._memory.graph.time[self._step.events.numpy()], len(sources) + len(destinations))
        embedded, self._embedding_backward = (self._attend if self._weights.attends else self._scale)(
            roots, times
        )
        self._scores = ScorePass(self._weights.scorer)
        logits = torch.from_numpy(self._scores.forward(embedded, sources.numel()).reshape(destinations.shape))
        return _Learned.apply(self, [logits], *self._weights.tensors) if torch.is_grad_enabled() else logits

    def backward(self, d_logits: ndarray, to_time: bool) -> tuple[Any, ...]:
        """Return the gradients of `Weights.tensors`, with those of the time encoding only if asked."""
        d_embedded, *d_scorer = self._scores.backward(d_logits.reshape(-1))
        d_states, own_frequency, own_phase, *d_embedding = self._embedding_backward(d_embedded, to_time)
        *d_memory, d_frequency, d_phase = self._reader.backward(d_states, to_time)
        if to_time:
            d_frequency, d_phase = (d_frequency + own_frequency) / self._memory.unit, d_phase + own_phase
        return *d_embedding, *d_scorer, *d_memory, d_frequency, d_phase

    def _recall(self, roots: ndarray, others: ndarray) -> tuple[ndarray, ndarray, int, ndarray]:
        """Read memory as `Network.recall` does.

        Return the states, the roots' rows, how many of the first rows those are, and the rows of `others`.
        """
        graph, batch, wanted = self._memory.graph, self._step.batch, len(roots) + len(others)
        covers, listed = batch is None or 2 * len(batch) <= wanted, np.empty(2 * wanted, np.int64)
        ends = graph.endpoints(as_array(batch))[0] if batch is not None and covers else others[:0]
        at, own = positions.enlist(roots, graph.scratch, listed, 0)
        others_at, count = positions.enlist(others, graph.scratch, listed, own)
        nodes = listed[: positions.enlist(ends, graph.scratch, listed, count)[1]]
        states = self._reader.read(nodes)
        self._step.recalled = Recalled(torch.from_numpy(nodes), torch.from_numpy(states)) if covers else None
        return states, at, own, others_at

    def _attend(self, roots: ndarray, times: ndarray) -> tuple[ndarray, Backward]:
        """Embed as TGN does: one layer of attention over neighbours, with the memory's time encoding."""
        graph, weights, rate = self._memory.graph, self._weights, self._weights.dropout * self._training
        sampling = self._step.sampling(Sampling(weights.neighbours))
        nodes, events, ages, counts = graph.neighbours(roots, times, sampling)
        states, at, own, nodes_at = self._recall(roots, nodes.ravel())
        np.subtract(times[:, None], ages, out=ages)
        around = (states, nodes_at.reshape(nodes.shape), graph.features, events, ages, counts)
        keep = dropout.factors((len(roots), weights.heads, sampling.size), rate)
        sources = Sources._make((*around, *self._reader.time, keep))
        layer = LayerPass(weights.embedding, self._memory.phase)

        def backward(d_out: ndarray, to_time: bool) -> tuple[Any, ...]:
            d_own, d_states, *rest = layer.backward(d_out, True, True, to_time)
            d_states[:own] += d_own
            return d_states, *rest

        keep = dropout.factors((len(roots), states.shape[1]), rate)
        return layer.forward(states[:own], at, sources, keep, weights.epsilon), backward

    def _scale(self, roots: ndarray, times: ndarray) -> tuple[ndarray, Backward]:
        """Embed as APAN does, by LayerNorm; or as JODIE, with factors from the time since a node's last update."""
        (states, at, *_), memory, elapsed = self._recall(roots, roots[:0]), self._memory, None
        if isinstance(memory, FusedRecurrentMemory):
            elapsed = ((times - memory.last_update[roots]) / (times + memory.unit)).astype(np.float32)
        scaling = ScalePass(states, at, elapsed, self._weights.epsilon, *self._weights.embedding)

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
