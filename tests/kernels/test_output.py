import pytest
import torch

from harness import Rows
from harness.kernels.engine import ENGINES


@pytest.mark.parametrize("dropout", [False, True])
@pytest.mark.parametrize("width", [100, 3])
def test_tuned_output_equals_reference(width, dropout):
    torch.manual_seed(0)
    norm, mixed, own = torch.nn.LayerNorm(width), torch.randn(80, width), torch.randn(40, width)
    leaves = [mixed.requires_grad_(), own.requires_grad_(), *map(torch.nn.init.normal_, norm.parameters())]
    given = (
        mixed,
        Rows(own, torch.randint(40, (80,))),
        torch.randint(2, (80, width)) * 2.0 if dropout else None,
        norm,
    )
    upstream, outputs = torch.randn(80, width), [engine.finish(*given) for engine in ENGINES.values()]
    expected, found = ([out, *torch.autograd.grad(out, leaves, upstream)] for out in outputs)
    torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-4)
