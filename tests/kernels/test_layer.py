import numba
import pytest
import torch

from harness import Rows
from harness.kernels.engine import ENGINES, use_threads
from harness.kernels.reference.layer import Keep, Layer
from harness.models.parts.attention import TemporalAttention
from tests.attention_cases import SIZES, case


@pytest.mark.parametrize("threads", {1, min(2, numba.config.NUMBA_NUM_THREADS)})
@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("sizes", SIZES)
def test_tuned_equals_reference_in_output_and_gradients(sizes, seed, threads):
    use_threads(threads)
    (query, around, _, _, keep), given = case(seed, *sizes)
    heads, width = sizes[3], 10 * sizes[3]
    module = TemporalAttention(*sizes[:3], width, heads, 0)
    layer = Layer(module.query, module.key, module.value, module.out, module.norm, heads)
    own = Rows(torch.randn(9, sizes[0], requires_grad=True), query.at)
    keeps = Keep(keep, None if keep is None else torch.randint(2, (70, width)) * 2.0)
    leaves = [own.table, given["nodes"], given["frequency"], given["phase"], *module.parameters()]
    upstream = torch.randn(70, width)
    outputs = [engine.apply_layer(layer, own, around, keeps) for engine in ENGINES.values()]
    for expected, found in zip(
        *([out, *torch.autograd.grad(out, leaves, upstream)] for out in outputs), strict=True
    ):
        scale = expected.abs().max().item() if expected.numel() else 0
        torch.testing.assert_close(
            found, expected, rtol=0, atol=1e-4 * scale + 1e-6
        )  # a key's bias can cancel
