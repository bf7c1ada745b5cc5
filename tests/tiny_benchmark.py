"""A small stand-in for the standard benchmark."""

import pytest
import yaml

from harness.analysis.benchmark import board
from harness.store import benchmark
from tests.streams import SMALL

STREAM = "synthetic:events=2600,nodes=150,repeats=0.8"


def workload(name, dataset, model):
    settings = {"lr": 0.01, "epochs": 3, "evals_per_epoch": 1, "eval_batch": 900}
    best = {"strategy": "fixed:size=300", "lr": 0.003}
    return {
        "name": name,
        "dataset": dataset,
        "model": model,
        "target": 0.3,
        "settings": settings,
        "best_fixed": best,
    }


@pytest.fixture
def tiny(workdir, monkeypatch):
    """A benchmark of three small workloads, one of which needs a download, and no published board."""
    workloads = [
        workload("shallow", STREAM, f"tgn:{SMALL}"),
        workload("deep", STREAM, f"tgn:layers=2,{SMALL}"),
        workload("remote", "bitcoin-otc", "jodie"),
    ]
    content = {"version": 1, "seeds": 2, "reference": "fixed", "workloads": workloads}
    (path := workdir / "benchmark.yaml").write_text(yaml.safe_dump(content))
    monkeypatch.setattr(benchmark, "DEFINITION", path)
    monkeypatch.setattr(board, "PUBLISHED", workdir)
    benchmark.current.cache_clear()
    yield
    benchmark.current.cache_clear()
