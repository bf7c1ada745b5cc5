"""Scores and their loss on a CPU, each as one autograd node."""

import math
from typing import Any

import numpy as np
import torch
from numba import njit, prange
from numpy import ndarray
from torch import Tensor, nn

from harness.kernels.cpu import scratch
from harness.kernels.cpu.lanes import as_array, as_tensors, summing
from harness.kernels.cpu.products import product


def score(maps: tuple[nn.Linear, nn.Linear, nn.Linear], embedded: Tensor, sources: int) -> Tensor:
    """The same function as the reference."""
    return _Score.apply(sources, embedded, *(each for part in maps for each in (part.weight, part.bias)))


def link_loss(logits: Tensor) -> Tensor:
    """The same function as the reference."""
    return _LinkLoss.apply(logits)


class _Score(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *inputs: Any) -> Tensor:
        embedded, w_source, b_source, w_destination, b_destination, w_out, b_out = map(as_array, inputs[1:])
        ctx.shape, logits = (
            embedded.shape,
            np.empty((len(embedded) - inputs[0], embedded.shape[1]), np.float32),
        )
        rows, first = embedded.reshape(-1, embedded.shape[2]), inputs[0] * embedded.shape[1]
        sources, destinations = rows[:first], rows[first:]
        hidden = product(destinations, w_destination.T, b_destination)
        _forward(product(sources, w_source.T, b_source), hidden, w_out[0], b_out[0], logits.reshape(-1))
        ctx.arrays = (sources, destinations, w_source, w_destination, w_out[0], hidden)
        return torch.from_numpy(logits)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        sources, destinations, w_source, w_destination, w_out, hidden = ctx.arrays
        d_logits, width = as_array(grads[0]).reshape(-1), len(w_out)
        d_left, d_right = scratch.empty(len(sources), width), scratch.empty(*hidden.shape)
        sums = np.zeros((torch.get_num_threads(), 3, width), np.float32)
        _backward(d_logits, hidden, w_out, d_left, d_right, sums)
        d_w_out, d_bias, _ = sums.sum(axis=0)
        d_rows = scratch.empty(len(sources) + len(hidden), width)
        product(d_left, w_source, out=d_rows[: len(sources)])
        product(d_right, w_destination, out=d_rows[len(sources) :])
        return as_tensors(
            *(None, d_rows.reshape(ctx.shape)),
            *(product(d_left.T, sources), d_bias, product(d_right.T, destinations), d_bias.copy()),
            *(d_w_out[None], d_logits.sum(keepdims=True)),
        )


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
