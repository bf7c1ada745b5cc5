"""Scores and their loss on a CPU, each as one autograd node."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numba import njit, prange
from numpy import ndarray
from torch import Tensor, nn

from harness.kernels.cpu import scratch
from harness.kernels.cpu.lanes import as_array, as_tensors, summing, weights_of
from harness.kernels.cpu.products import product


def score(maps: tuple[nn.Linear, nn.Linear, nn.Linear], embedded: Tensor, sources: int) -> Tensor:
    """The same function as the reference."""
    return _Score.apply(sources, embedded, *weights_of(maps))


def link_loss(logits: Tensor) -> Tensor:
    """The same function as the reference."""
    return _LinkLoss.apply(logits)


class ScorePass:
    """One pass over arrays, and what its backward needs. `weights` are those of the three maps."""

    def __init__(self, weights: Sequence[ndarray]) -> None:
        self._weights = weights

    def forward(self, rows: ndarray, first: int) -> ndarray:
        """The rows before `first` are the sources."""
        w_source, b_source, w_destination, b_destination, w_out, b_out = self._weights
        self._ends, logits = (rows[:first], rows[first:]), np.empty(len(rows) - first, np.float32)
        self._hidden = product(self._ends[1], w_destination.T, b_destination)
        _forward(product(self._ends[0], w_source.T, b_source), self._hidden, w_out[0], b_out[0], logits)
        return logits

    def backward(self, d_logits: ndarray) -> tuple[ndarray, ...]:
        """The gradients of the rows and the weights."""
        (sources, destinations), (w_source, _, w_destination, _, w_out, _) = self._ends, self._weights
        first, width = sources.shape
        d_hidden, d_rows = (scratch.empty(first + len(destinations), width) for _ in range(2))
        d_left, d_right = d_hidden[:first], d_hidden[first:]
        sums = np.zeros((torch.get_num_threads(), 3, width), np.float32)
        _backward(d_logits, self._hidden, w_out[0], d_left, d_right, sums)
        d_w_out, d_bias, _ = sums.sum(axis=0)
        product(d_left, w_source, out=d_rows[:first])
        product(d_right, w_destination, out=d_rows[first:])
        return (
            *(d_rows, product(d_left.T, sources), d_bias, product(d_right.T, destinations), d_bias.copy()),
            *(d_w_out[None], d_logits.sum(keepdims=True)),
        )


class _Score(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *inputs: Any) -> Tensor:
        embedded, *weights = map(as_array, inputs[1:])
        ctx.scores, ctx.shape, (rows, events, width) = ScorePass(weights), embedded.shape, embedded.shape
        logits = ctx.scores.forward(embedded.reshape(-1, width), inputs[0] * events)
        return torch.from_numpy(logits.reshape(rows - inputs[0], events))

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        d_rows, *d_weights = ctx.scores.backward(as_array(grads[0]).reshape(-1))
        return as_tensors(None, d_rows.reshape(ctx.shape), *d_weights)


@summing
def _forward(left: ndarray, hidden: ndarray, weight: ndarray, bias: np.float32, logits: ndarray) -> None:
    """`hidden` comes as the destinations' half, and leaves as the ReLU of both."""
    for r in prange(len(hidden)):
        source, total = np.int64(r) % len(left), np.float32(0)
        for i in range(len(weight)):
            value = hidden[r, i] + left[source, i]
            hidden[r, i] = np.float32(0) if value < 0 else value
            total += hidden[r, i] * weight[i]
        logits[r] = total + bias


@summing
def _backward(
    d_logits: ndarray, hidden: ndarray, weight: ndarray, d_left: ndarray, d_right: ndarray, sums: ndarray
) -> None:
    """sums: [threads, (last weight, biases, a gap that keeps threads off each other's cache lines), width]."""
    rows, threads = len(d_left), len(sums)
    for each in prange(threads):
        thread = np.int64(each)
        for source in range(rows * thread // threads, rows * (thread + 1) // threads):
            for i in range(len(weight)):
                d_left[source, i] = 0
            for r in range(source, len(hidden), rows):
                d_logit = d_logits[r]
                for i in range(len(weight)):
                    d_right[r, i] = d_logit * weight[i] * np.float32(hidden[r, i] > 0)
                    d_left[source, i] += d_right[r, i]
                for i in range(len(weight)):
                    sums[thread, 0, i] += d_logit * hidden[r, i]
            for i in range(len(weight)):
                sums[thread, 1, i] += d_left[source, i]


class _LinkLoss(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *inputs: Any) -> Tensor:
        loss, ctx.slopes = _loss_and_slopes(as_array(inputs[0]))
        return torch.from_numpy(np.array(loss, np.float32))

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> Tensor:
        return torch.from_numpy(ctx.slopes * grads[0].item())


@njit(cache=True, error_model="numpy")
def _loss_and_slopes(logits: ndarray) -> tuple[float, ndarray]:
    (pairs, events), loss, slopes = logits.shape, 0.0, np.empty_like(logits)
    for pair in range(pairs):
        sign, share = (1.0, 1 / (events * (pairs - 1))) if pair else (-1.0, 1 / events)
        for event in range(events):
            x = sign * logits[pair, event]
            small = math.exp(-abs(x))
            loss += share * (max(x, 0.0) + math.log1p(small))
            slopes[pair, event] = sign * share * (1.0 if x > 0 else small) / (1 + small)
    return loss, slopes
