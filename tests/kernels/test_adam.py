import numba
import pytest
import torch

from harness.kernels.cpu.adam import Adam
from harness.kernels.engine import ENGINES, use_threads


@pytest.mark.parametrize("threads", {1, min(2, numba.config.NUMBA_NUM_THREADS)})
def test_tuned_equals_torchs_where_a_weight_misses_steps_and_after_its_state_is_reloaded(threads):
    use_threads(threads)
    results = []
    for engine in ENGINES.values():
        torch.manual_seed(0)
        weights = [torch.randn(shape).requires_grad_() for shape in ((), (3,), (17, 31), (0, 4), (64,))]
        optimiser = engine.adam(weights, 0.1)
        for step in range(6):
            for index, weight in enumerate(weights):
                gradient = torch.randn(weight.shape[::-1]).t() * 10.0 ** (index - 3)
                weight.grad = None if (step + index) % 3 == 0 else gradient
            optimiser.step()
            state, optimiser = optimiser.state_dict(), engine.adam(weights, 0.1)
            optimiser.load_state_dict(state)
        results.append((weights, state["state"]))
    assert type(optimiser) is Adam
    torch.testing.assert_close(*results)


@pytest.mark.parametrize("weight", [torch.ones(3, dtype=torch.float64), torch.ones(3, 2).T])
def test_other_weights_get_torchs(weight):
    assert type(ENGINES["tuned"].adam([weight], 0.1)) is torch.optim.Adam
