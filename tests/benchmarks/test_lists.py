"""How long `tally` takes to make a list of ten for each of 10,000 sources among 4,000 items."""

import numpy as np
import pandas as pd
import pytest

import harness

SOURCES, ITEMS, EVENTS = 10_000, 4000, 400_000


@pytest.mark.parametrize("model", ["tally", "tally:horizon=28d"])
def test_everyones_list(benchmark, tmp_path, monkeypatch, model):
    monkeypatch.chdir(tmp_path)
    rng, popularity = np.random.default_rng(0), np.arange(1, ITEMS + 1) ** -0.7
    log = {
        "customer": rng.integers(SOURCES, size=EVENTS),
        "product": rng.choice(ITEMS, EVENTS, p=popularity / popularity.sum()),
        "time": pd.date_range("2025-01-01", periods=EVENTS, freq="min"),
    }
    harness.run(
        datasets=pd.DataFrame(log), models=model, epochs=1, evals_per_epoch=1, device="cpu", quiet=True
    )
    trained = harness.restore("results/adhoc")
    trained.top_k(0)
    lists = benchmark.pedantic(trained.top_k, [trained.sources], rounds=1)
    assert len(lists) == 10 * SOURCES and len(trained.events.destinations) == ITEMS
