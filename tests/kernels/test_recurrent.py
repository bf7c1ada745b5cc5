import pytest
import torch

from harness import Rows
from harness.kernels.engine import ENGINES
from harness.kernels.reference.recurrent import Mailbox, Pending


@pytest.mark.parametrize("kind", [torch.nn.GRUCell, torch.nn.RNNCell])
@pytest.mark.parametrize(("width", "edge_width", "time_width"), [(100, 172, 100), (5, 0, 3), (16, 17, 32)])
@pytest.mark.parametrize("with_mail", [0, 0.7])
def test_tuned_equals_reference_in_output_and_gradients(kind, width, edge_width, time_width, with_mail):
    torch.manual_seed(0)
    cell = kind(2 * width + edge_width + time_width, width)
    time = [torch.logspace(0, -9, time_width).requires_grad_(), torch.randn(time_width).requires_grad_()]
    mail = (torch.rand(50) < with_mail, *torch.randn(2, 50, width))
    box = Mailbox(*mail, torch.rand(50, dtype=torch.float64) * 1e8, *time)
    edges = Rows(torch.randn(9, edge_width), torch.randint(9, (30,)))
    nodes, upstream, results = torch.randperm(50)[:30], torch.randn(30, width), []
    for engine in ENGINES.values():
        out = engine.apply_mail(cell, box, nodes, edges)
        results.append([out, *torch.autograd.grad(out, [*cell.parameters(), *time], upstream)])
    for expected, found in zip(*results, strict=True):
        torch.testing.assert_close(found, expected, rtol=0, atol=2e-5 * expected.abs().max().item())


@pytest.mark.parametrize("size", [1e4, float("nan")])
def test_tuned_gates_saturate_and_pass_nan_on(size):
    torch.manual_seed(0)
    cell, mail = torch.nn.GRUCell(12, 5), (torch.ones(9, dtype=torch.bool), torch.randn(9, 5))
    box = Mailbox(*mail, size * torch.randn(9, 5), torch.rand(9).double(), *torch.rand(2, 2))
    nodes = torch.arange(9)
    expected, found = (
        e.apply_mail(cell, box, nodes, Rows(torch.empty(9, 0), nodes)) for e in ENGINES.values()
    )
    torch.testing.assert_close(found, expected, rtol=0, atol=1e-4, equal_nan=True)


@pytest.mark.parametrize("width", [100, 3])
def test_tuned_posts_the_same_mail(width):
    results = []
    for engine in ENGINES.values():
        torch.manual_seed(0)
        time, gap, updated = torch.rand(3, 50, dtype=torch.float64)
        pending = Pending(torch.rand(50) < 0.5, torch.randn(50, width), torch.randint(9, (50,)), gap, updated)
        nodes, states = torch.randint(50, (40,)), Rows(torch.randn(7, width), torch.randint(7, (40,)))
        last = engine.last_appearances(torch.zeros(50, dtype=torch.int64), nodes, False)
        engine.post_mail(pending, time, torch.arange(10, 30), nodes, states, last)
        results.append(pending)
    torch.testing.assert_close(*results, rtol=0, atol=0)
