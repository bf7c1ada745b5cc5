import gc
import os

import numpy as np
import pytest
import torch

from harness.cli import main
from harness.kernels.engine import use_threads
from tests.streams import random_stream

# Workers share the cores, so every run would be disturbed. The tests of that measurement turn it on again.
os.environ["CASCADE_BENCH_IGNORE_LOAD"] = "1"
if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"


def pytest_collection_finish():
    """The libraries are imported by now, and every full collection would go through all their objects."""
    gc.freeze()


@pytest.fixture(autouse=True)
def _one_thread():
    """Test tensors are tiny, and idle threads spin. Tests of threading set their own count."""
    use_threads(1)


@pytest.fixture
def workdir(tmp_path, monkeypatch):
    """An empty current folder that holds a small `src dst time` file, events.txt."""
    monkeypatch.chdir(tmp_path)
    stream = random_stream(0, events=600, nodes=30)
    np.savetxt("events.txt", np.stack([stream.src, stream.dst, stream.time], axis=1), fmt="%d")
    return tmp_path


@pytest.fixture
def cli(capsys):
    """Run a command line; return its exit status, output and error output."""

    def run(line):
        with pytest.raises(SystemExit) as stop:
            main(line.split() if isinstance(line, str) else line)
        return (stop.value.code, *capsys.readouterr())

    return run
