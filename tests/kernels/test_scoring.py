import numba
import pytest
import torch

from harness.kernels.engine import ENGINES, use_threads
from harness.models.parts.scorer import Scorer


@pytest.mark.parametrize("threads", {1, min(2, numba.config.NUMBA_NUM_THREADS)})
@pytest.mark.parametrize(
    ("sources", "pairs", "events", "width"), [(1, 2, 70, 100), (4, 4, 9, 3), (1, 5, 1, 17)]
)
@pytest.mark.parametrize("scale", [1, 1000])
def test_tuned_scores_and_loss_equal_reference(sources, pairs, events, width, scale, threads):
    use_threads(threads)
    results = []
    for engine in ENGINES.values():
        torch.manual_seed(0)
        scorer = Scorer(width)
        ends = [torch.randn(count, events, width, requires_grad=True) for count in (sources, pairs)]
        logits = engine.score(tuple(scorer.children()), torch.cat(ends), sources)
        torch.testing.assert_close(logits, scorer(*ends))
        loss = engine.link_loss(logits * scale)
        results.append([logits, loss, *torch.autograd.grad(0.3 * loss, [*ends, *scorer.parameters()])])
    for expected, found in zip(*results, strict=True):
        torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-6 * scale)
