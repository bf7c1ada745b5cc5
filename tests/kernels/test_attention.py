import math

import numba
import pytest
import torch

from harness.kernels.engine import ENGINES, use_threads
from harness.kernels.reference.attention import attend
from tests.attention_cases import SIZES, assert_equals_reference, case


@pytest.mark.parametrize("threads", {1, min(2, numba.config.NUMBA_NUM_THREADS)})
@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("sizes", SIZES)
def test_tuned_equals_reference_in_output_and_gradients(sizes, seed, threads):
    use_threads(threads)
    assert_equals_reference(ENGINES["tuned"].attend, seed, sizes)


def test_reference_is_the_written_formula():
    (query, around, key, value, _), _ = case(0, 3, 2, 4, 2, 50.0)
    out = attend(query, around, key, value, None).view(-1, 2, 4)
    assert (around.counts == 0).any() and not out[around.counts == 0].any()
    root = int((around.counts == 3).nonzero()[0])
    inputs = [
        torch.cat(
            [
                around.nodes.table[around.nodes.at[root, j]],
                around.edges.table[around.edges.at[root, j]],
                torch.cos(around.frequency * around.ages[root, j].item() + around.phase),
                torch.ones(1),
            ]
        )
        for j in range(3)
    ]
    for head in range(2):
        products = [(query.table[query.at[root], head] @ (key[head] @ x)).item() for x in inputs]
        weights = [math.exp(max(product, 0.2 * product)) for product in products]
        expected = sum(w / sum(weights) * (value[head] @ x) for w, x in zip(weights, inputs, strict=True))
        torch.testing.assert_close(out[root, head], expected, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("engine", ENGINES.values())
def test_dropout_keeps_the_mean_and_follows_the_seed(engine):
    torch.manual_seed(0)
    first, second = (engine.dropout_factors(torch.empty(0), (1000, 100), 0.2) for _ in range(2))
    assert first.unique().tolist() == [0, 1.25] and first.mean().item() == pytest.approx(1, abs=0.01)
    for other in (second, first.roll(1, 0), first.roll(1, 1)):
        assert (first * other).mean().item() == pytest.approx(1, abs=0.01)
    torch.manual_seed(0)
    assert engine.dropout_factors(torch.empty(0), (1000, 100), 0.2).equal(first)


def test_threads_add_gradients_in_a_fixed_order():
    use_threads(min(2, numba.config.NUMBA_NUM_THREADS))
    results = []
    for _ in range(3):
        arguments, leaves = case(1, 20, 3, 20, 2, 1e4, roots=2000)
        results.append(torch.autograd.grad(ENGINES["tuned"].attend(*arguments).sum(), list(leaves.values())))
    torch.testing.assert_close(results[1:], results[:1] * 2, rtol=0, atol=0)
