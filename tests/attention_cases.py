"""Random inputs for attention, and the comparison of an implementation with the reference."""

import math

import torch

from harness.kernels.reference.attention import Neighbourhood, Rows, attend

SIZES = [
    (100, 172, 100, 2, 1e8),
    (7, 3, 5, 3, 100.0),
    (0, 0, 6, 1, 1e4),
    (6, 0, 0, 2, 1.0),
    (33, 1, 17, 4, 1e6),
]
"""Node, edge and time widths; heads; the greatest age."""


def case(seed, node_width, edge_width, time_width, heads, oldest, roots=70, size=5):
    torch.manual_seed(seed)
    width = node_width + edge_width + time_width + 1
    leaves = {
        "query": torch.randn(9, heads, 4),
        "nodes": torch.randn(40, node_width),
        "frequency": torch.logspace(0, -9, time_width),
        "phase": torch.randn(time_width),
        "key": torch.randn(heads, 4, width) / math.sqrt(width),
        "value": torch.randn(heads, 4, width),
    }
    for leaf in leaves.values():
        leaf.requires_grad_()
    around = Neighbourhood(
        Rows(leaves["nodes"], torch.randint(40, (roots, size))),
        Rows(torch.randn(50, edge_width), torch.randint(50, (roots, size))),
        torch.rand(roots, size, dtype=torch.float64) * oldest,
        torch.randint(size + 1, (roots,)),
        leaves["frequency"],
        leaves["phase"],
    )
    keep = torch.randint(2, (roots, heads, size)) * 2.0 if seed % 2 else None
    return (
        Rows(leaves["query"], torch.randint(9, (roots,))),
        around,
        leaves["key"],
        leaves["value"],
        keep,
    ), leaves


def assert_equals_reference(fast, seed, sizes, roots=70):
    results = []
    for function in (attend, fast):
        arguments, leaves = case(seed, *sizes, roots=roots)
        out = function(*arguments)
        gradients = torch.autograd.grad(out, list(leaves.values()), torch.randn(out.shape))
        results.append({"out": out, **dict(zip(leaves, gradients, strict=True))})
    for name, expected in results[0].items():
        scale = expected.abs().max().item() if expected.numel() else 0
        torch.testing.assert_close(results[1][name], expected, rtol=0, atol=2e-5 * scale, msg=name)
