"""Attention on a GPU: the same rearrangement as on a CPU, with the loops as Triton kernels.

One program serves one root and head, and walks its neighbours with a running softmax.
"""

import math
from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from harness.kernels import compiling
from harness.kernels.reference import attention
from harness.kernels.reference.attention import Neighbourhood, Rows

LEAK = tl.constexpr(attention.LEAK)
TAU = tl.constexpr(math.tau)
_compiled: set[tuple[Any, ...]] = set()


def attend(query: Rows, around: Neighbourhood, key: Tensor, value: Tensor, keep: Tensor | None) -> Tensor:
    """The same function as the reference."""
    probes = torch.bmm(query.gather().transpose(0, 1), key)
    if keep is None:
        keep = key.new_ones(len(query.at), len(key), around.ages.shape[1])
    mixed = _Mix.apply(probes, around.nodes.table, around.frequency, around.phase, around, keep)
    return torch.bmm(mixed, value.mT).transpose(0, 1).flatten(1)


def _launch(kernel: Any, grid: tuple[int, int], *tensors: Tensor, **constants: int) -> None:
    """The constants alone choose the compiled kernel. An empty grid compiles and loads it, and runs nothing."""
    variant = (kernel.fn, *constants.values())
    if variant not in _compiled:
        with compiling.announced():
            kernel[0, 0](*tensors, **constants)
        _compiled.add(variant)
    kernel[grid](*tensors, **constants)


class _Mix(torch.autograd.Function):
    """From probes to Σ a x, both [heads, roots, input width]."""

    @staticmethod
    def forward(ctx: Any, *inputs: Any) -> Tensor:
        probes, nodes, frequency, phase, around, keep = inputs
        heads, roots, width = probes.shape
        turns = (frequency.double() / math.tau, phase.double() / math.tau)
        given = (nodes, around.nodes.at, *around.edges, around.ages, around.counts, *turns, keep, probes)
        filled = (torch.empty_like(probes), torch.empty_like(keep), keep.new_empty(heads, roots))
        tensors = [tensor.contiguous() for tensor in (*given, *filled)]
        block = triton.next_power_of_2(width)
        ctx.sizes = {
            "SIZE": keep.shape[2],
            "NODE": nodes.shape[1],
            "EDGE": around.edges.table.shape[1],
            "TIME": len(phase),
            "BLOCK": block,
            "num_warps": min(max(block // 256, 1), 8),
        }
        _launch(mix_forward, (roots, heads), *tensors, **ctx.sizes)
        ctx.save_for_backward(*tensors)
        return tensors[len(given)]

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        tensors, d_mixed = ctx.saved_tensors, grads[0].contiguous()
        heads, roots, _ = d_mixed.shape
        to_nodes, to_time = ctx.needs_input_grad[1], any(ctx.needs_input_grad[2:4])
        d_probes = torch.empty_like(d_mixed)
        d_nodes = d_mixed.new_zeros(len(tensors[0]) if to_nodes else 0, ctx.sizes["NODE"])
        d_time = d_mixed.new_empty(heads * roots if to_time else 0, 2, ctx.sizes["TIME"])
        outputs = (d_probes, d_nodes, d_time)
        wanted = {"TO_NODES": to_nodes, "TO_TIME": to_time}
        _launch(mix_backward, (roots, heads), *tensors, d_mixed, *outputs, **wanted, **ctx.sizes)
        return (
            d_probes,
            d_nodes if to_nodes else None,
            *(d_time.sum(dim=0) if to_time else (None, None)),
            None,
            None,
        )


@triton.jit
def _inputs(  # type: ignore[no-untyped-def]
    nodes,
    node_at,
    edges,
    edge_at,
    ages,
    rate,
    start,
    slot,
    i,
    NODE: tl.constexpr,
    EDGE: tl.constexpr,
    TIME: tl.constexpr,
):
    """One neighbour's [node, edge, cosines, 1], and the angles of the cosines. Whole turns go in 64 bits."""
    turns = rate * tl.load(ages + slot) + start
    angle = (turns - tl.floor(turns + 0.5)).to(tl.float32) * TAU
    x = tl.where((i >= NODE + EDGE) & (i <= NODE + EDGE + TIME), tl.cos(angle), 0.0)  # the bias is cos(0)
    x += tl.load(nodes + tl.load(node_at + slot) * NODE + i, mask=i < NODE, other=0.0)
    x += tl.load(
        edges + tl.load(edge_at + slot) * EDGE + i - NODE, mask=(i >= NODE) & (i < NODE + EDGE), other=0.0
    )
    return x, angle


# Triton would otherwise compile a kernel again for each pointer that a slice leaves off a 16-byte boundary.
@triton.jit(do_not_specialize_on_alignment=range(13))
def mix_forward(  # type: ignore[no-untyped-def]
    nodes, node_at, edges, edge_at, ages, counts, frequency, phase, keep, probes, mixed, products, log_sums,
    SIZE: tl.constexpr, NODE: tl.constexpr, EDGE: tl.constexpr, TIME: tl.constexpr, BLOCK: tl.constexpr,
):  # fmt: skip
    root, head = tl.program_id(0).to(tl.int64), tl.program_id(1).to(tl.int64)
    row, weights = head * tl.num_programs(0) + root, (root * tl.num_programs(1) + head) * SIZE
    i = tl.arange(0, BLOCK)
    cells, inside = row * (NODE + EDGE + TIME + 1) + i, i <= NODE + EDGE + TIME
    timed = (i >= NODE + EDGE) & (i < NODE + EDGE + TIME)
    rate = tl.load(frequency + i - (NODE + EDGE), mask=timed, other=0.0)
    start = tl.load(phase + i - (NODE + EDGE), mask=timed, other=0.0)
    probe, count = tl.load(probes + cells, mask=inside, other=0.0), tl.load(counts + root)
    top, total, summed = (
        tl.full((), -1e30, tl.float32),
        tl.zeros((), tl.float32),
        tl.zeros((BLOCK,), tl.float32),
    )
    j = tl.zeros((), tl.int64)
    while j < count:
        x, _angle = _inputs(
            nodes, node_at, edges, edge_at, ages, rate, start, root * SIZE + j, i, NODE, EDGE, TIME
        )
        product = tl.sum(probe * x, axis=0)
        tl.store(products + weights + j, product)
        logit = tl.maximum(product, product * LEAK)
        higher = tl.maximum(top, logit)
        fade, weight = tl.exp(top - higher), tl.exp(logit - higher)
        summed = summed * fade + weight * tl.load(keep + weights + j) * x
        total, top = total * fade + weight, higher
        j += 1
    total = tl.maximum(total, 1.0)  # already at least 1, unless there are no neighbours
    tl.store(mixed + cells, summed / total, mask=inside)
    tl.store(log_sums + row, top + tl.log(total))


@triton.jit(do_not_specialize_on_alignment=range(17))
def mix_backward(  # type: ignore[no-untyped-def]
    nodes, node_at, edges, edge_at, ages, counts, frequency, phase, keep, probes, mixed, products, log_sums,
    d_mixed, d_probes, d_nodes, d_time, TO_NODES: tl.constexpr, TO_TIME: tl.constexpr,
    SIZE: tl.constexpr, NODE: tl.constexpr, EDGE: tl.constexpr, TIME: tl.constexpr, BLOCK: tl.constexpr,
):  # fmt: skip
    root, head = tl.program_id(0).to(tl.int64), tl.program_id(1).to(tl.int64)
    row, weights = head * tl.num_programs(0) + root, (root * tl.num_programs(1) + head) * SIZE
    i = tl.arange(0, BLOCK)
    cells, inside = row * (NODE + EDGE + TIME + 1) + i, i <= NODE + EDGE + TIME
    timed = (i >= NODE + EDGE) & (i < NODE + EDGE + TIME)
    rate = tl.load(frequency + i - (NODE + EDGE), mask=timed, other=0.0)
    start = tl.load(phase + i - (NODE + EDGE), mask=timed, other=0.0)
    probe, count = tl.load(probes + cells, mask=inside, other=0.0), tl.load(counts + root)
    upstream, log_sum = tl.load(d_mixed + cells, mask=inside, other=0.0), tl.load(log_sums + row)
    mean = tl.sum(upstream * tl.load(mixed + cells, mask=inside, other=0.0), axis=0)
    d_probe, d_rate, d_start = tl.zeros_like(probe), tl.zeros_like(probe), tl.zeros_like(probe)
    j = tl.zeros((), tl.int64)
    while j < count:
        slot = root * SIZE + j
        x, angle = _inputs(nodes, node_at, edges, edge_at, ages, rate, start, slot, i, NODE, EDGE, TIME)
        product, kept = tl.load(products + weights + j), tl.load(keep + weights + j)
        slope = tl.where(product > 0, 1.0, LEAK)
        weight = tl.exp(product * slope - log_sum)
        d_product = weight * (kept * tl.sum(upstream * x, axis=0) - mean) * slope
        d_probe += d_product * x
        d_x = weight * kept * upstream + d_product * probe
        if TO_NODES:
            tl.atomic_add(d_nodes + tl.load(node_at + slot) * NODE + i, d_x, mask=i < NODE, sem="relaxed")
        if TO_TIME:
            d_angle = -d_x * tl.sin(angle)
            d_rate += d_angle * tl.load(ages + slot).to(tl.float32)
            d_start += d_angle
        j += 1
    tl.store(d_probes + cells, d_probe, mask=inside)
    if TO_TIME:
        tl.store(d_time + row * 2 * TIME + i - (NODE + EDGE), d_rate, mask=timed)
        tl.store(d_time + (row * 2 + 1) * TIME + i - (NODE + EDGE), d_start, mask=timed)
