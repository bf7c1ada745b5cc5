"""A small stand-in for the standard benchmark."""

import pytest
import yaml

from harness.analysis import board
from harness.store import benchmark
from tests.streams import SMALL

STREAM = "synthetic:events=2600,nodes=150,repeats=0.8"


def workload(name, dataset, model, target):
    """On the seeds 0 and 1, the untrained model is well under the target, and the reference's first epoch passes it."""
    settings = {"lr": 0.01, "epochs": 3, "evals_per_epoch": 1, "eval_batch": 900, "untrained": True}
    best = {"strategy": "fixed:size=300", "lr": 0.003}
    return {
        "name": name,
        "dataset": dataset,
        "model": model,
        "targets": [target],
        "settings": settings,
        "best_fixed": best,
    }


@pytest.fixture
def tiny(workdir, monkeypatch):
    """A benchmark of three small workloads, one of which needs a download, and no published board."""
    workloads = [
        workload("shallow", STREAM, f"tgn:{SMALL}", 0.52),
        workload("deep", STREAM, "tgn:layers=2,width=16,time_width=6,neighbours=3", 0.59),
        workload("remote", "bitcoin-otc", "jodie", 0.6),
    ]
    content = {"version": 1, "seeds": 2, "reference": "fixed", "workloads": workloads}
    (path := workdir / "benchmark.yaml").write_text(yaml.safe_dump(content))
    monkeypatch.setattr(benchmark, "DEFINITION", path)
    monkeypatch.setattr(board, "PUBLISHED", workdir)
    benchmark.current.cache_clear()
    yield
    benchmark.current.cache_clear()
